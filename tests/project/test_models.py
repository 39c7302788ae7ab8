import pytest

from flow_lsp.project.projects import Projects

MODEL = "from pydantic import BaseModel\nclass Order(BaseModel):\n    sku: str\n"


def tags(root, files):
    (root / ".git").mkdir()
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return Projects().environment_for(root / "shop/main.flow").tags_of_class("Order")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"app.py": MODEL}, ["app.Order"]),
        ({"app/__init__.py": MODEL}, ["app.Order"]),
        ({"src/app/__init__.py": "", "src/app/models.py": MODEL}, ["app.models.Order"]),
        ({"my-tools/app.py": MODEL}, ["app.Order"]),
        ({"far/app.py": MODEL, "shop/app.py": MODEL}, ["shop.app.Order", "far.app.Order"]),
        (
            {"app.py": "from sqlmodel import SQLModel\nclass Order(SQLModel, table=True): ...\n"},
            ["app.Order"],
        ),
        ({"tests/test_app.py": MODEL}, []),
        ({"app.py": MODEL + '    A11_SERIAL_TAG = "sales.Order"\n'}, ["sales.Order"]),
        ({"app.py": "import abc\nclass Order(abc.ABC):\n    sku: str\n"}, []),
        (
            {
                "base.py": MODEL.replace("Order", "Row"),
                "app.py": "from base import Row\nclass Order(Row):\n    pass\n",
            },
            ["app.Order"],
        ),
    ],
)
def test_the_tags_of_a_class(tmp_path, files, expected):
    assert tags(tmp_path, files) == expected
