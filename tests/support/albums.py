"""`cosa caption` with no model: a photo here is a text file, and its caption is what it holds."""

from pathlib import Path

from cosa_keras.inference.results import Caption


class Reader:
    """Stands for `load_captioner` and its captioner. `before` is called with each photo."""

    def __init__(self):
        self.loads, self.seen, self.before = 0, [], lambda _: None

    def __call__(self, *_, **__):
        self.loads += 1
        return self

    def stream(self, photos, count, **_):
        for photo in photos:
            self.before(photo)
            self.seen.append(photo.name)
            text = photo.read_text()
            texts = [text, *(f"{text} {n}" for n in range(2, count + 1))]
            found = [Caption(str(photo), x, -1.5, True, confidence=0.25) for x in texts]
            yield found if text else [Caption(str(photo), error=f"{photo}: empty file")]

    def stop_at(self, name):
        def stop(photo):
            if photo.name == name:
                self.before = lambda _: None
                raise KeyboardInterrupt

        self.before = stop


def album(files, folder="album"):
    for name, text in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def texts(folder="album", pattern="*.txt"):
    return {x.relative_to(folder).as_posix(): x.read_text() for x in Path(folder).rglob(pattern)}
