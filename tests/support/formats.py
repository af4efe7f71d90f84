"""Captions written in each annotation format, by the libraries that people use for it."""

import csv
import io
import json

import openpyxl
from PIL import Image


def rows(captions):
    return [(name, text) for name, texts in captions.items() for text in texts]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def coco(captions):
    return {
        "images": [{"id": n, "file_name": name} for n, name in enumerate(captions)],
        "annotations": [
            {"image_id": n, "caption": text}
            for n, texts in enumerate(captions.values())
            for text in texts
        ],
    }


def karpathy(captions):
    return {
        "images": [
            {"filename": name, "sentences": [{"raw": text} for text in texts]}
            for name, texts in captions.items()
        ]
    }


def one_line(text):
    return " ".join(text.split())


def numbered(captions):
    return [(name, n, one_line(x)) for name, texts in captions.items() for n, x in enumerate(texts)]


def wide(captions):
    most = max(map(len, captions.values()))
    header = ["Image", *(f"caption_{n + 1}" for n in range(most))]
    cells = ([name, *texts, *[""] * (most - len(texts))] for name, texts in captions.items())
    return table([header, *cells], delimiter=";")


# Each gives the files of a folder whose photos are in `images/`.
FORMATS = {
    "coco": lambda c: {"captions.json": json.dumps(coco(c), indent=1, ensure_ascii=False)},
    "karpathy": lambda c: {"dataset.json": json.dumps(karpathy(c), indent=1)},
    "tokens": lambda c: {
        "results.token": "".join(f"{name}#{n}\t{text}\n" for name, n, text in numbered(c))
    },
    "kaggle": lambda c: {"captions.txt": table([("image", "caption"), *rows(c)])},
    "flickr30k": lambda c: {
        "results.csv": table(
            [("image_name", " comment_number", " comment"), *numbered(c)], delimiter="|"
        )
    },
    "tsv": lambda c: {"data.tsv": table([("file_name", "Text"), *rows(c)], delimiter="\t")},
    "spreadsheet": lambda c: {"Sheet1.csv": wide(c)},
    "pandas": lambda c: {
        "metadata.csv": table(
            [("", "file_name", "text"), *((n, k, list(x)) for n, (k, x) in enumerate(c.items()))]
        )
    },
    "jsonl": lambda c: {
        "metadata.jsonl": "".join(
            json.dumps({"file_name": name, "text": text}, ensure_ascii=False) + "\n"
            for name, text in rows(c)
        )
    },
    "records": lambda c: {
        "list.json": json.dumps([{"image": name, "captions": x} for name, x in c.items()])
    },
    "sidecars": lambda c: {
        f"images/{name.rpartition('.')[0]}.txt": "\n".join(map(one_line, texts))
        for name, texts in c.items()
    },
}


def write(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content)
    path.write_text(text, "utf-8", newline="")
    return path


def write_folder(folder, kind, captions, saved=str):
    """The captions in a format, beside empty photos. Returns what to give as DATA."""
    for name in captions:
        write(folder / "images" / name)
    for name, text in FORMATS[kind](captions).items():
        write(folder / name, saved(text))
    return folder / "images" if kind == "sidecars" else folder


def captions_of(data):
    return {example.name: example.captions for example in data}


def photos_in(folder, names):
    """A tiny photo under each name, no two of them alike."""
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(png(number))
    return folder


def png(number):
    Image.new("RGB", (8, 8), (number % 256, number // 256, 0)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, cells in sheets.items():
        sheet = book.create_sheet(title)
        for row in cells:
            sheet.append(row)
    book.save(path)
    return path
