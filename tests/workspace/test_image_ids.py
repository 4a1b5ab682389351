"""The translation between image ids and paths."""

import pytest


def test_an_id_follows_its_image_and_never_names_another(workspace, photos):
    predictions = workspace.get_predictions()
    ids = workspace.get_image_ids(predictions.path)
    assert ids == predictions.image_id.tolist()
    assert workspace.get_paths(ids) == predictions.path.tolist()

    moved_id, replaced_id = workspace.get_image_ids(["red0.png", "red1.png"])
    (photos / "red0.png").rename(photos / "moved.png")
    (photos / "red1.png").write_bytes((photos / "blue0.png").read_bytes() + b" ")
    workspace.update_images()
    assert workspace.get_paths([moved_id]) == ["moved.png"]
    with pytest.raises(ValueError, match=r"'red1\.png' now holds another image"):
        workspace.get_paths([replaced_id])
    with pytest.raises(ValueError, match="image_id=1000 is not an image"):
        workspace.get_paths([1000])
