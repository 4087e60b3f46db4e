import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
OPTIONAL = ["altair", "vl_convert", "sklearn", "lightgbm", "onnxruntime", "tokenizers", "huggingface_hub"]
WITHOUT_EXTRAS = f"""
import sys

sys.modules.update(dict.fromkeys({OPTIONAL}))
from effortframe import *
import effortframe as ef

history = ef.datasets.sample(30)
assert "<svg" in ef.report(history.to_pandas(), history.head(2).to_arrow(), cv="kfold", folds=2).html
for use in (lambda: history.effort.plot, lambda: ef.EffortRegressor, lambda: ef.fit(history, model="sklearn")):
    try:
        use()
    except ImportError as error:
        print(str(error).split()[-1])
"""


def test_the_report_needs_no_extra_and_what_does_names_it():
    required = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    assert not [name for name in (*OPTIONAL, "scikit_learn") if name.replace("_", "-") in " ".join(required)]
    done = subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS], capture_output=True, text=True, check=False)
    assert done.stdout.split() == [f"'effortframe[{name}]'" for name in ("charts", "sklearn", "sklearn")], done.stderr
