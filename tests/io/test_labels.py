def test_a_category_has_one_spelling(read_column):
    cells = ["Java", "java", "Java ", "Java.", "Café", "Cafe\u0301", "Web\u00a0app", "Web app", "Acme Inc."]
    assert read_column(cells).to_list() == ["Java"] * 4 + ["Café"] * 2 + ["Web app"] * 2 + ["Acme Inc."]


def test_ids_and_free_text_keep_their_case(read_column):
    assert read_column(["a1", "A1"], "Issue key").to_list() == ["a1", "A1"]
    summaries = ["Fix login", "fix login", *(f"Add report {number}" for number in range(30))]
    assert read_column(summaries).to_list() == summaries
