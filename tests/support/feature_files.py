"""Region features written in each layout that people publish."""

import base64

import h5py
import numpy as np

WIDTH, HEIGHT = 640, 480


def made_up(ids, width=12, seed=0):
    """Each id's features, of 10 to 100 regions, and boxes in pixels."""
    chance = np.random.default_rng(seed)
    counts = chance.integers(10, 101, len(ids))
    return {
        key: (chance.random((n, width), "float32"), HEIGHT * chance.random((n, 4), "float32"))
        for key, n in zip(ids, counts, strict=True)
    }


def tsv(folder, images):
    lines = (
        b"\t".join([*(str(x).encode() for x in (key, WIDTH, HEIGHT, len(boxes))), *texts])
        for key, (features, boxes) in images.items()
        for texts in [map(base64.b64encode, (boxes, features))]
    )
    (folder / "train.tsv.0").write_bytes(b"\r\n".join(lines) + b"\r\n")


def npz(folder, images):
    for key, (features, boxes) in images.items():
        arrays = {"feat": features, "bbox": boxes, "image_w": WIDTH, "image_h": HEIGHT}
        np.savez_compressed(folder / f"{key}.npz", **arrays, info=np.array({"pickled": 1}))


def npy(folder, images):
    for key, (features, _) in images.items():
        np.save(folder / f"{key}.npy", features)


def hdf5_groups(folder, images):
    with h5py.File(folder / "all.h5", "w") as file:
        for key, (features, boxes) in images.items():
            file[f"{key}/features"], file[f"{key}/boxes"] = features, boxes
            file[str(key)].attrs.update(image_w=WIDTH, image_h=HEIGHT)


def hdf5_suffixes(folder, images):
    with h5py.File(folder / "all.hdf5", "w") as file:
        for key, (features, boxes) in images.items():
            file[f"{key}_features"], file[f"{key}_cls_prob"] = features, boxes[:, :1]
            file[f"{key}_boxes"] = boxes / [WIDTH, HEIGHT, WIDTH, HEIGHT]


def hdf5_stacked(folder, images):
    """Of each image, the first ten regions."""
    with h5py.File(folder / "all.h5", "w") as file:
        file["image_ids"] = list(images)
        file["image_features"], file["image_bb"] = (
            [pair[part][:10] for pair in images.values()] for part in (0, 1)
        )
        file["image_w"], file["image_h"] = [WIDTH] * len(images), [HEIGHT] * len(images)


LAYOUTS = (tsv, npz, npy, hdf5_groups, hdf5_suffixes, hdf5_stacked)


def written(folder, layout, images):
    folder.mkdir(parents=True, exist_ok=True)
    layout(folder, images)
    return folder
