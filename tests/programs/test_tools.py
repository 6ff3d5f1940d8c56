import shutil
import struct

import numpy as np
import pytest
from PIL import Image

import explorer as ex
from explorer.errors import ExplorerError, UnsupportedError
from tests.programs.listening import each_frame_to


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_an_image_is_written_upright_and_read_back(channels):
    image = np.random.default_rng(0).integers(0, 256, (5, 3, channels), np.uint8)
    ex.tools.imwrite(image, "a.png")
    assert (np.atleast_3d(Image.open("a.png"))[0, 4] == image[4, 2]).all()
    np.testing.assert_array_equal(ex.tools.imread("a.png"), image)
    assert ex.tools.imread("a.png", 3).shape == (5, 3, 3)


def test_floats_and_wide_integers_become_bytes():
    field = ex.Vector.field(3, ex.f32, (1, 1))
    field[0, 0] = -1, 0.5, 2
    ex.tools.image.imwrite(field, "a.bmp")
    ex.tools.imwrite(np.array([[65535, 256]], np.uint16), "b.png")
    Image.fromarray(np.array([[65535, 512]], np.uint16)).save("c.png")
    read = [ex.tools.imread(name).ravel().tolist() for name in ("a.bmp", "b.png", "c.png")]
    assert read == [[0, 127, 255], [255, 1], [255, 2]]


def test_resizing_copies_pixels_of_any_type():
    image = np.arange(6).reshape(3, 2)
    assert ex.tools.imresize(image, 2, 4).tolist() == [[0, 0, 1, 1], [2, 2, 3, 3]]
    assert ex.tools.imresize(image, 6).shape == (6, 6)


def test_imshow_is_one_frame():
    shown = []
    with each_frame_to(shown.append):
        ex.tools.imshow(np.ones((3, 2)))
    assert [(each.size, each.getpixel((0, 0))) for each in shown] == [((3, 2), (255, 255, 255))]


def filmed(count, **options):
    video = ex.tools.VideoManager("out 100%", framerate=20, **options)
    video.write_frames(np.full((5, 4, 3), 40 * n, np.uint8) for n in range(count))
    return video


def test_frames_become_a_gif_and_without_ffmpeg_that_is_all(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    video = filmed(5)
    assert Image.open(video.get_output_filename(".gif")).n_frames == 4
    with pytest.warns(UserWarning, match="only the GIF"):
        video.make_video()
    with Image.open(video.get_output_filename(".gif")) as gif:
        gif.seek(4)
        assert (gif.size, gif.info["duration"]) == ((5, 4), 50)
        assert gif.convert("RGB").getpixel((0, 0)) == (160, 160, 160)
    with pytest.raises(UnsupportedError, match="needs FFmpeg"):
        video.make_video(gif=False)
    assert len(list(tmp_path.glob("*/frames/00000?.png"))) == 5
    video.clean_frames()
    assert not list(tmp_path.glob("*/frames/*"))


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs FFmpeg")
def test_frames_become_an_mp4(tmp_path):
    filmed(3, video_filename="film.avi").make_video(gif=False)
    assert (tmp_path / "out 100%" / "film.mp4").read_bytes()[4:8] == b"ftyp"


def test_a_mesh_is_written_as_text_and_as_bytes(tmp_path):
    writer = ex.tools.PLYWriter(3, 1, comment="one triangle")
    writer.add_vertex_pos(*np.identity(3) / 2)
    writer.add_vertex_channel("uv", "uchar", np.arange(6).reshape(3, 2))
    writer.add_face_piece([7])
    writer.add_faces([2, 1, 0])
    with pytest.warns(UserWarning, match="`age` is left out"):
        writer.add_face_channel("age", "years", [1])
    writer.export_frame_ascii(12, "a.ply")
    writer.export("b.ply")
    header = [
        *("comment one triangle", "element vertex 3"),
        *("property float x", "property float y", "property float z"),
        *("property uchar uv_1", "property uchar uv_2", "element face 1"),
        *("property list uchar int vertex_indices", "property int piece", "end_header"),
    ]
    rows = ["0.5 0.0 0.0 0 1", "0.0 0.5 0.0 2 3", "0.0 0.0 0.5 4 5", "3 2 1 0 7"]
    text = (tmp_path / "a_000012.ply").read_text()
    assert text.splitlines() == ["ply", "format ascii 1.0", *header, *rows]
    body = (tmp_path / "b.ply").read_bytes().partition(b"end_header\n")[2]
    numbers = [float(each) for row in rows for each in row.split()]
    assert list(struct.unpack("=" + "3f2B" * 3 + "B4i", body)) == numbers


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: ex.tools.imread("missing.png"), "missing.png cannot be read"),
        (lambda: ex.tools.imread(__file__), "cannot be read"),
        (lambda: ex.tools.imwrite(np.ones((2, 2)), "a.what"), "a.what cannot be written"),
        (lambda: ex.tools.imwrite(np.ones((2, 2)), "no/a.png"), "cannot be written"),
        (lambda: ex.tools.imwrite(np.ones((2, 2, 5)), "a.png"), "up to 4 channels"),
        (lambda: ex.tools.imresize(np.ones((2, 2)), 0), "a width and a height"),
        (lambda: ex.tools.VideoManager("out").make_video(), "no frames"),
        (lambda: ex.tools.PLYWriter(3).export("a.ply"), "no positions"),
        (lambda: ex.tools.PLYWriter(3).add_vertex_alpha([1]), "must have 3 rows"),
        (lambda: ex.tools.PLYWriter(3, 1).add_faces([0, 1, 3]), "holds 3, but"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(ExplorerError, match=message):
        mistake()
