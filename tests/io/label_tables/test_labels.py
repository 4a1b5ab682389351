"""Label tables, in the CSV dialects that users save."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sklearn_ssgraph._io.csv import format_csv

from .dialects import NAMES

CLEAN_TABLE = "path,label\na/1.jpg,007\nc/d/2.png,NA\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN_TABLE,
        CLEAN_TABLE.replace(",", ";"),
        CLEAN_TABLE.replace(",", "\t"),
        CLEAN_TABLE.replace(",", " , "),
        "\ufeff" + CLEAN_TABLE.replace("\n", "\r\n"),
        CLEAN_TABLE.replace("\n", "\r"),
        "\n,\n" + CLEAN_TABLE.replace("\n", "\n\n,\n"),
        "My labels, May\n\n" + CLEAN_TABLE,
        "My labels;\nsep=;\n" + CLEAN_TABLE.replace(",", ";"),
        CLEAN_TABLE.removeprefix("path,label\n"),
        "Title,\n" + CLEAN_TABLE.removeprefix("path,label\n"),
        CLEAN_TABLE.replace("path,label", " File Name ,CLASS "),
        CLEAN_TABLE.replace("path,label", "Bild,Art"),
        CLEAN_TABLE.replace("/", "\\"),
        CLEAN_TABLE + CLEAN_TABLE,
        "# exported from x.jpg\n" + CLEAN_TABLE,
        "No,ID,Label\n2,a/1,007\n3,2,NA",
        "a/1,007\n2,NA",
        ",file,label\n2,a/1.jpg,007\n3,2.png,NA",
        "id,image,label\n2,a/1,007\n3,2,NA",
        CLEAN_TABLE + "3.png,\nb/1.jpg\n",
        'id,Label,notes,file\n3,007,"x, y",a/1.jpg\n2,NA,,2.png\n',
        "007,./a/1.jpg\nNA,2.PNG\n",
        "file,label\nC:\\Users\\me\\photos\\a\\1.jpg,007\n2,NA\n",
        "3,2024\n" + CLEAN_TABLE,
        "Source,labels.xlsx\nlabel,file\n007,a/1.jpg\nNA,2.png",
        "file,label,copy of\na/1,007,3.png\n2,NA,3.png",
        "No,Name,Label\n3,a/1.jpg,007\n4,2.png,NA",
        "file,label,source\na/1.jpg,007,camera\n2.png,NA,web\n",
        "path,label,confidence,source\na/1.jpg,007,1,given\n2.png,NA,1,given\n3.png,x,1,predicted",
    ],
)
def test_every_dialect_gives_the_same_labels(read_table, text):
    assert read_table(text) == {"a/1.jpg": "007", "c/d/2.png": "NA"}


@pytest.mark.parametrize(
    ("row", "labels", "notice"),
    [
        ("-1,", [], "1 row(s) are labeled -1, which means unlabeled"),
        ("-1,given", ["-1"], ""),
        ("#N/A,", ["#N/A"], "1 row(s) are labeled NA or similar, which is a class"),
        ("(1),", ["(1)"], "1 row(s) are labeled NA or similar, which is a class"),
        *(
            (f"{text},", [text], "1 row(s) are labeled NA or similar, which is a class")
            for text in ("#REF!", "#DIV/0!", "?", "None", "unlabeled")
        ),
        ("cat,predicted", [], "1 row(s) are predictions, which are ignored"),
    ],
)
def test_ambiguous_rows_give_a_notice(read_table, notices, row, labels, notice):
    assert list(read_table(f"file,label,source\n3.png,{row}").values()) == labels
    assert "".join(notices).partition(".")[0] == notice


def test_index_as_the_only_other_column_gives_a_notice(read_table, notices):
    read_table(format_csv([("", "file"), *((str(i), n) for i, n in enumerate(NAMES))]))
    assert "Check that this is not an index" in notices[0]


def test_label_heading_and_labels_may_name_images(read_table):
    assert read_table("file,label\n3,cat") == {"3.png": "cat"}


def test_class_named_like_a_heading_of_files_without_a_header(read_table):
    assert read_table("a/1,photo\nb/1,art") == {"a/1.jpg": "photo", "b/1.jpg": "art"}


def test_unicode_is_normalized(read_table):
    assert read_table("Cafe\u0301 au lait.jpg,e\u0301") == {"b/Café au lait.JPG": "é"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN_TABLE + "missing.jpg,x", "row 4: 'missing.jpg' matches no image"),
        ("missing.jpg,x\n3.png,y", "row 1: 'missing.jpg' matches no image"),
        ("file,label\nmissing,x\n3.png,y", "row 2: 'missing' matches no image"),
        (CLEAN_TABLE + "z/3.png,x", "row 4: 'z/3.png' matches no image"),
        (CLEAN_TABLE + "1.jpg,x", "row 4: '1.jpg' matches 2 images"),
        (CLEAN_TABLE + "2.png,x", "row 4: 'c/d/2.png' is labeled 'x', but"),
        (
            CLEAN_TABLE + "3.png,na",
            "row 4: the label 'na' differs only in letter case.*row 3",
        ),
        (CLEAN_TABLE + "3.png,big, red", "row 4: there are more cells"),
        (CLEAN_TABLE + '3.png,"x\nb/1.jpg,y', "row 4: .*quotes"),
        (
            (CLEAN_TABLE + "3.png,é").encode("cp1252"),
            "line 4: .* not UTF-8.* 'CSV UTF-8'.* plain 'CSV'",
        ),
        (CLEAN_TABLE.encode("utf-16-le"), "line 1: this is not UTF-8"),
        ("3.pgn,x\n2.png,y", "row 1: .* could be a header or data"),
        ("33,y\n2,y", "needs a column.* --path-column"),
        ("Animal photo,label\n33,x\n2,y", "--path-column"),
        ("2,3\n3,2", "column 1 or 2.* --path-column"),
        ("Photo #,Name,Label\n2,3.png,x\n3,2.png,y", "paths could be"),
        ("image_id,name,label\n3,2.png,x", "paths could be"),
        ("No,Name,Label\n2,3,x\n3,99,y", "row 3: '99' matches no image"),
        ("id,class\n3,2\n99,3", "row 3: '99' matches no image"),
        ("name,label,duplicate of\na/1,x,3.png", "paths could be"),
        ("file,breed,tags\n3.png,pug,cute", "2 .'breed'. or 3 .* --label-column"),
        (CLEAN_TABLE + "3.png;x,", "row 4: '3.png;x' is a single cell"),
        (CLEAN_TABLE + "3.png x", "row 4: '3.png x' is a single cell"),
        ("3.png;x\n" + CLEAN_TABLE, "row 1: '3.png;x' is a single cell"),
        ("3png,x\n2.png,y", "row 1: .* could be a header or data"),
        ("3.png,x,y", "column 2 or 3"),
        ("Bild,Art,notes\n3.png,,blurred", "labels could be"),
        ("photo,x\n2,y", "row 1: .* could be a header or data"),
        (CLEAN_TABLE + "3.png;x", "row 4: '3.png;x' is a single cell"),
        ("3.png;x\na/1.jpg,y\n2.png,z", "row 1: '3.png;x' is a single cell"),
        ("x;y,-1\na/1,z\n2,label\nlabel,photo\n33,z", "--path-column"),
        ("cat.png;./cat.png", "column 1 or 2"),
        ('web\t"a\nb"\tphoto\ta,b\tC:\\photos\\3.png', "could be"),
        ("label,id\n3,\n2024.05,cat", "--path-column"),
        ("Labels\tMay\nBild\tArt\nCafé au lait\tclass\nx;y\t3", "--path-column"),
        ("file,label\nmissing,x\nlost,tag\n2,y", "row 2: 'missing' matches no image"),
        ("a,like 3.png,x;y\n3.png;x,,a/1", "labels could be in column"),
        ("a;b\tC:/photos/3.png", "separator could be"),
        ("path,label,source\n3.png,x,unsure", "row 2: .* Change that to 'given'"),
        (b"\xef\xbb\xbffile,label\r3.png,x\r\xe9", "line 3: this is not UTF-8"),
        ("file,grade\n0009,2\n0017,3", "row 2: '0009' matches no image"),
        ("0009,2\n0017,3", "needs a column"),
        ("id,filename,label\n2,x9,a\n3,x17,b", "row 2: 'x9' matches no image"),
        ("Café au-lait,x\n3.png,y", "row 1: .* could be a header or data"),
        (CLEAN_TABLE + "3.png:x", "row 4: '3.png:x' is a single cell"),
        (CLEAN_TABLE + "3.png|x", "row 4: .* is a single cell"),
        (CLEAN_TABLE + "a/1 x", "row 4: 'a/1 x' is a single cell"),
        ("label,id\na/1,class\n=4,cat", "row 1: .* could be a header or data"),
        ("x,3,class\nlike 3.png,photo,", "row 1: .* could be a header or data"),
        ("label,id\n2,cat", "row 1: .* could be a header or data"),
        ("Bild,Art\nlabel,id\n2,cat", "row 2: .* could be a header or data"),
        ("Bild,Art,Name\n2,x,Tom\n3,label,id\nphoto,y,cat", "--path-column"),
        ("Bild,Art\nphoto,label\n2,x", "row 2: .* could be a header or data"),
        ("image,label,like\na/1,x,3\nq,x,cat\nr,x,photo", "row 3: 'q' matches no"),
        ("photo,=4", "row 1: .* could be a header or data"),
        ("2,x\nfile,label\n3,y", "row 2: 'file' matches no image"),
        ("label\n1000\n2", "needs a column"),
        ("", "needs a column"),
        ("a,b\nc,d", "needs a column"),
    ],
)
def test_errors_name_the_cause(read_table, text, message):
    with pytest.raises(ValueError, match=message):
        read_table(text)


def test_another_separator_in_a_title_and_a_label(read_table):
    text = "Photos; by class\n{}\n3.png;x,a/1.jpg"
    assert read_table(text.format("label,IMAGE")) == {"a/1.jpg": "3.png;x"}
    with pytest.raises(ValueError, match="separator could be"):
        read_table(text.format("Art,Bild"))


SETTINGS = settings(
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@SETTINGS
@given(st.text("'=+-@,;\t\n\"<a ", min_size=1).map(str.strip).filter(bool))
def test_any_label_survives_the_round_trip(read_table, label):
    assert read_table(format_csv([("path", "label"), ("3.png", label)])) == {
        "3.png": label
    }
    assert format_csv([[label]]).removeprefix('"')[0] not in "=+-@"
