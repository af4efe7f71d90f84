"""How often people's own captions have the faults that we count in a model's."""

from pathlib import Path

from tabulate import tabulate

from cosa_keras.annotations.dataset import Dataset
from cosa_keras.annotations.object_files import read_labels, read_object_words
from cosa_keras.errors import CosaError
from cosa_keras.metrics.faults import invented_share, repeat_share


def faults_of_people(data: Dataset, object_file: Path, label_file: Path) -> str:
    """A Markdown table on the labelled photos. A caption is judged by its photo's others."""
    objects = read_object_words(object_file)
    trials = [
        (caption, [*photo.captions[:n], *photo.captions[n + 1 :]], labels)
        for photo, labels in zip(data, read_labels(label_file, data.examples, objects), strict=True)
        if labels is not None and len(photo.captions) > 1
        for n, caption in enumerate(photo.captions)
    ]
    if not trials:
        raise CosaError("No labelled photo has two captions.")
    captions, others, known = zip(*trials, strict=True)
    shares = {
        "Repeat a word": repeat_share(captions),
        "Invent an object, by references and labels": invented_share(
            captions, others, objects, known
        ),
        "Invent an object, by references alone": invented_share(captions, others, objects),
    }
    rows = [[fault, f"{share:.1f}"] for fault, share in shares.items()]
    return tabulate(rows, [f"Of {len(captions):,} captions", "%"], "github", disable_numparse=True)
