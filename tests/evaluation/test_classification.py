import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import accuracy_score, cohen_kappa_score
from sklearn.svm import SVC

from quietscan.data.masks import read_mask
from quietscan.errors import QuietscanError
from quietscan.studies.ossmdnet.confusion import agreement
from quietscan.studies.ossmdnet.tasks.classification import (
    class_maps,
    confusion,
    derive_labels,
    training_pixels,
)

LABELS = np.arange(36).reshape(6, 6) % 4 - 1


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), max_size=40))
def test_accuracy_and_kappa_are_scikit_learns(pairs):
    labels, found = np.transpose([(0, 0), (1, 2), *pairs])
    expected = accuracy_score(labels, found), cohen_kappa_score(labels, found)
    assert agreement(confusion(labels, found)) == pytest.approx(expected)


def test_the_rule_finds_what_its_classes_are_called():
    truth = LABELS % 3
    pale, green, dark = (200, 190, 180), (120, 200, 110), (30, 45, 40)
    image = np.array([pale, green, dark])[truth] + np.random.default_rng(0).integers(
        9, size=(6, 6, 3)
    )
    np.testing.assert_array_equal(derive_labels(image.astype(np.uint8))[0], truth)
    grey = np.uint8([20, 120, 230])[truth] + np.random.default_rng(0).integers(9, size=(6, 6))
    labels, names = derive_labels(np.dstack([grey] * 3))
    assert (labels == truth).all() and names == ["dark", "middle", "bright"]
    with pytest.raises(QuietscanError, match="too few colours"):
        derive_labels(np.zeros((6, 6, 3), np.uint8))


def test_training_takes_labelled_pixels_and_leaves_some_of_each_class():
    labels = np.repeat([-1, 0, 1, 2], [500, 1000, 30, 2])[None]
    assert np.bincount(labels[training_pixels(labels, 0)]).tolist() == [200, 15, 1]


def test_classifying_each_colour_once_changes_nothing():
    images = np.random.default_rng(0).choice(np.uint8([0, 90, 200, 255]), (3, 9, 9, 3))
    svm = SVC().fit(images[0].reshape(-1, 3) / 255, images[0].argmax(2).ravel())
    maps = class_maps(svm, dict(enumerate([*images[1:], images[1]])))
    for found, image in zip(maps.values(), images[[1, 2, 1]], strict=True):
        np.testing.assert_array_equal(found.ravel(), svm.predict(image.reshape(-1, 3) / 255))


def test_masks_as_people_save_them(tmp_path):
    colours = np.uint8([(250, 10, 0), (0, 255, 0), (20, 20, 230), (128, 128, 0)])[LABELS]
    clear = np.dstack([np.uint8(255 * np.eye(3))[LABELS], np.uint8(255 * (LABELS >= 0))])
    forms = [colours, clear, np.uint8(LABELS + 1), np.uint16(LABELS + 1)]
    for image in (*map(Image.fromarray, forms), Image.fromarray(colours).quantize(4)):
        image.save(tmp_path / "mask.png")
        np.testing.assert_array_equal(read_mask(tmp_path / "mask.png", (6, 6, 3)), LABELS)
    with pytest.raises(QuietscanError, match="is 6×6 but its image is 7×6"):
        read_mask(tmp_path / "mask.png", (6, 7, 3))
    Image.fromarray(np.uint8(LABELS % 3)).save(tmp_path / "mask.png")
    with pytest.raises(QuietscanError, match="does not mark three classes"):
        read_mask(tmp_path / "mask.png", (6, 6, 3))
