from cosa_keras import Captioner, load_data

from commands import cosa
from scene_scores import share_right


def test_the_demo_learns_to_look_at_the_picture(tmp_path):
    assert f"are in {tmp_path}. Try next" in cosa("demo", "--out", tmp_path).stdout
    assert (tmp_path / "export" / "1" / "saved_model.pb").is_file()
    unseen = load_data(tmp_path / "data").split("test").examples
    captions = [result.caption for result in Captioner(tmp_path).caption(e.path for e in unseen)]
    right = share_right(captions, unseen)
    shuffled = share_right(captions[1:] + captions[:1], unseen)
    print(f"right: {right}; with the photos shuffled: {shuffled}")
    assert right >= 0.9
    assert shuffled < 0.3
