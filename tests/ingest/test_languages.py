import subprocess
import sys
from pathlib import Path

import pytest

from ingest import IngestError
from ingest.languages import LANGUAGES, find_language


def test_the_default_languages_are_the_six_of_the_thesis():
    defaults = [name for name, language in LANGUAGES.items() if language.default]
    assert defaults == ["java", "python", "cpp", "go", "kotlin", "julia"]


@pytest.mark.parametrize(
    ("text", "name"), [("C++", "cpp"), ("Java", "java"), ("PY", "python"), ("C", "c"), ("go", "go")]
)
def test_a_language_is_found_by_name_label_or_alias(text, name):
    assert find_language(text) is LANGUAGES[name]


def test_an_unknown_language_is_one_line_that_lists_the_known_ones():
    with pytest.raises(IngestError, match=r"^Unknown language 'co\\nbol'\. .*java, python, .*c\.$"):
        find_language("co\nbol")


def test_only_headers_belong_to_two_languages():
    extensions = [extension for entry in LANGUAGES.values() for extension in entry.extensions]
    assert {extension for extension in extensions if extensions.count(extension) > 1} == {".h"}


def test_cleaning_needs_no_heavy_import():
    code = "import sys, ingest.cleaning; print({'numpy', 'tree_sitter'} & set(sys.modules))"
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root).strip() == b"set()"
