from .errors import DataError as DataError
from .errors import DataWarning as DataWarning
from .io.read import read as read
