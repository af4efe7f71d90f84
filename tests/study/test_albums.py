"""The albums on which fine-tuning is measured."""

from itertools import islice

import numpy as np

from cosa_keras import load_data
from study.albums.charts import charts
from study.albums.collection import write_album


def test_a_line_graph_goes_the_way_that_its_captions_say():
    ways = set()
    for image, captions in islice(charts(seed=1), 100):
        way = captions[0].split()[-1]
        if "line" in captions[0].split() and "grey" not in captions[0] and way != "middle.":
            rows, columns = np.nonzero(np.ptp(np.asarray(image), axis=-1) > 50)
            assert way == ("rising." if np.corrcoef(rows, columns)[0, 1] < 0 else "falling.")
            ways.add(way)
    assert ways == {"rising.", "falling."}


def test_an_album_has_each_photos_first_caption_and_stays_as_it_was_fixed(scenes, tmp_path):
    photos = load_data(scenes).split("train").examples
    write_album(tmp_path, photos[:3], captions=1)
    write_album(tmp_path, photos[3:9])
    found = {x.path.name: x.captions for x in load_data(tmp_path)}
    assert found == {x.path.name: x.captions[:1] for x in photos[:3]}
