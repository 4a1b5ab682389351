"""The image size limits, and what other threads see of Pillow's limit."""

import struct
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageFile

from sklearn_ssgraph._io.images import check_images

from .process import finish, needs_linux, start


def test_a_phone_photo_of_200_megapixels_is_read(tmp_path):
    Image.new("L", (16_320, 12_240), 51).save(tmp_path / "phone.jpg")
    before = Image.MAX_IMAGE_PIXELS
    images = check_images([tmp_path / "phone.jpg"])
    with ThreadPoolExecutor(2) as pool:
        assert_allclose(list(pool.map(images.read_gray, [(8, 8)] * 2)), 0.2, atol=0.005)
    assert before == Image.MAX_IMAGE_PIXELS


def observe_from_another_thread(monkeypatch, observe):
    """Return a list that gets `observe()`, from another thread, at each image load."""
    observations, load = [], ImageFile.ImageFile.load

    def observe_and_load(image):
        with ThreadPoolExecutor(1) as pool:
            observations.append(pool.submit(observe).result())
        return load(image)

    monkeypatch.setattr(ImageFile.ImageFile, "load", observe_and_load)
    return observations


def write_bmp_header(path, side):
    """Write a small file whose header declares `side` by `side` pixels."""
    Image.new("L", (8, 8)).save(path)
    content = path.read_bytes()
    path.write_bytes(content[:18] + struct.pack("<ii", side, side) + content[26:])


def test_other_threads_keep_pillows_guard_while_an_image_is_read(tmp_path, monkeypatch):
    write_bmp_header(tmp_path / "large.bmp", 15_000)  # Within our limit only.
    Image.new("L", (8, 8)).save(tmp_path / "small.png")

    def get_global_state():
        with pytest.raises(Image.DecompressionBombError):
            Image.open(tmp_path / "large.bmp")
        return (
            Image.MAX_IMAGE_PIXELS,
            ImageFile.LOAD_TRUNCATED_IMAGES,
            [*warnings.filters],
        )

    check_images([tmp_path / "small.png"]).read_pil_images()  # Import the plug-ins.
    expected = get_global_state()
    observations = observe_from_another_thread(monkeypatch, get_global_state)
    with Image.open(tmp_path / "small.png") as image:
        check_images([tmp_path / "small.png", image]).read_pil_images()
    assert observations
    assert all(state == expected for state in observations)


@pytest.mark.parametrize(
    ("side", "action", "is_relaxed"),
    [(10_000, "ignore", False), (10_000, "error", True), (14_000, "ignore", True)],
)
def test_pillows_limit_is_relaxed_only_if_it_rejects_the_image(
    tmp_path, monkeypatch, side, action, is_relaxed
):
    Image.new("L", (side, side)).save(tmp_path / "large.jpg")
    default = Image.MAX_IMAGE_PIXELS
    limits = observe_from_another_thread(monkeypatch, lambda: Image.MAX_IMAGE_PIXELS)
    with warnings.catch_warnings(action=action):
        check_images([tmp_path / "large.jpg"]).read_pil_images(8)
    assert set(limits) == {300_000_000 if is_relaxed else default}
    assert default == Image.MAX_IMAGE_PIXELS


@pytest.mark.skipif(".avif" not in Image.registered_extensions(), reason="Needs AVIF.")
def test_an_avif_above_half_of_pillows_limit_is_read(tmp_path):
    Image.new("L", (8000, 6000), 51).save(path := tmp_path / "phone.avif", speed=10)
    with Image.open(path) as image:
        assert_allclose(check_images([path, image]).read_gray((2, 2)), 0.2, atol=0.01)


def test_the_longest_side():
    assert_array_equal(check_images([np.ones((1, 200_000))]).read_gray((4, 4)), 1)
    for image in np.ones((200_001, 1)), Image.new("L", (200_001, 1)):
        with pytest.raises(ValueError, match=r"index 0 .* 200,000 along a side"):
            check_images([image]).read_gray((4, 4))


@needs_linux
def test_oversized_input_is_rejected_before_allocation(tmp_path):
    for side in 18_000, 60_000:
        write_bmp_header(tmp_path / f"{side}.bmp", side)
    script = """
        import resource, sys
        import numpy as np
        from PIL import Image
        from sklearn_ssgraph.datasets import make_turntable
        from sklearn_ssgraph.descriptors import *

        n_pages = int(open("/proc/self/statm").read().split()[0])
        used_bytes = n_pages * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used_bytes + 200_000_000,) * 2)
        Image.MAX_IMAGE_PIXELS, default = None, Image.MAX_IMAGE_PIXELS
        opened = Image.open(sys.argv[1])
        Image.MAX_IMAGE_PIXELS = default

        def print_error(function, *arguments, **options):
            try:
                function(*arguments, **options)
            except ValueError as error:
                print(error)

        for image in *sys.argv[1:], opened, np.broadcast_to(0.5, (18_000, 18_000, 3)):
            print_error(GistTransformer().transform, [image])
        for descriptor in (
            GistTransformer(size=50_000),
            HOGTransformer(size=2048, cell_size=1, block_size=100),
            TPLBPTransformer(size=2048, cell_size=1),
            ColorHistogram(32, levels=6),
            KeypointBoF(n_words=100_000, levels=6),
            DenseSIFTBoF(size=2048, step=1),
            SelfSimilarityBoF(size=2048, step=1),
        ):
            print_error(descriptor.fit_transform, [np.eye(9)])
        print_error(make_turntable, n_views=10**9)
    """
    out, _ = finish(start(script, *tmp_path.iterdir()))
    messages = [
        *["more than 300,000,000 pixels"] * 4,
        "size=50000 must be at most 2,048",
        *["features for each image, and the limit is 2,000,000"] * 4,
        *["local descriptors for each image, and the limit is 500,000"] * 2,
        "n_views=1000000000",
    ]
    for line, message in zip(out.splitlines(), messages, strict=True):
        assert message in line


@pytest.mark.parametrize(
    "image",
    [np.uint8([[[100, 50, 0, 255]]]), np.array([[[100, 50, 0]]]) / 255],
    ids=["alpha", "float"],
)
def test_a_dark_image_keeps_its_colors(image):
    assert check_images([image]).read_pil_images()[0].getpixel((0, 0)) == (100, 50, 0)
