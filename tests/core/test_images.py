import gzip
import pickle
import struct

import numpy as np
import pytest

from forelearn.errors import InputError
from forelearn.processes import Homogeneous, Images

CLASSES = np.arange(200, dtype=np.uint8) % 10
TASKS = [[0, 1, 2, 3, 4], [3, 4, 5, 6], [5, 6, 7, 8], [7, 8, 9]]


def pixels(shape, test):
    """The first pixel is the class, the second the image's number and the third its set."""
    images = np.zeros((200, np.prod(shape)), np.uint8)
    images[:, :3] = np.column_stack([CLASSES, np.arange(200), np.full(200, test)])
    return images


def write_mnist(folder, suffix=""):
    for test, part in enumerate(["train", "t10k"]):
        files = {
            "images-idx3": struct.pack(">4I", 2051, 200, 28, 28) + pixels((28, 28), test).tobytes(),
            "labels-idx1": struct.pack(">2I", 2049, 200) + CLASSES.tobytes(),
        }
        for name, content in files.items():
            content = gzip.compress(content) if suffix else content
            (folder / f"{part}-{name}-ubyte{suffix}").write_bytes(content)


def write_cifar(folder, suffix=""):
    for test, name in enumerate(["data_batch_1", "test_batch"]):
        data = pixels((3, 32, 32), test)
        python = pickle.dumps({b"data": data, b"labels": CLASSES.tolist()}, protocol=4)
        binary = np.column_stack([CLASSES, data]).tobytes()
        (folder / (name + suffix)).write_bytes(binary if suffix else python)


@pytest.mark.parametrize(
    ("write", "suffix", "shape"),
    [
        (write_mnist, "", (1, 28, 28)),
        (write_mnist, ".gz", (1, 28, 28)),
        (write_cifar, "", (3, 32, 32)),
        (write_cifar, ".bin", (3, 32, 32)),
    ],
)
def test_a_folders_images_follow_the_tasks(tmp_path, write, suffix, shape):
    (tmp_path / "raw").mkdir()
    write(tmp_path / "raw", suffix)
    process = Images(steps=400, folder=str(tmp_path))
    rows = process.rows(Homogeneous(), 0)
    assert rows.input_shape == shape
    for test, sequence in enumerate([rows, process.scored_rows(rows, 0)]):
        classes, _, sets = np.round(255 * sequence.X[:, :3]).T
        assert classes.tolist() == [
            TASKS[t % 4][y] for t, y in zip(sequence.t, sequence.y, strict=True)
        ]
        assert set(sets) == {test}


@pytest.mark.parametrize("dependent", [False, True])
def test_no_scored_image_is_in_any_past(dependent):
    pytest.importorskip("mlxtend")
    process = Images(steps=2000, dependent=dependent)
    rows = process.rows(Homogeneous(), 3)
    scored = np.vstack([process.scored_rows(rows, 3).X, process.fresh_rows(3)(20).X])
    assert {image.tobytes() for image in rows.X}.isdisjoint(image.tobytes() for image in scored)


def test_bad_folders_are_refused_with_the_cause(tmp_path):
    def refusal():
        with pytest.raises(InputError) as error:
            Images(folder=str(tmp_path)).rows(Homogeneous(), 0)
        return str(error.value)

    assert "has no file train-images" in refusal()
    write_mnist(tmp_path, ".gz")
    cut = tmp_path / "t10k-images-idx3-ubyte.gz"
    cut.write_bytes(cut.read_bytes()[:99])
    assert "is damaged" in refusal()
    (tmp_path / "data_batch_1").write_bytes(pickle.dumps(print))
    assert "it asks for builtins.print" in refusal()
