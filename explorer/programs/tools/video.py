"""`VideoManager`: saves frames as numbered images, and joins them into a GIF or an MP4."""

from __future__ import annotations

import shutil
import subprocess
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from PIL import Image

from explorer.errors import ArgumentError, RunError, UnsupportedError
from explorer.programs.drawing import images
from explorer.programs.drawing.inputs import number, size_of
from explorer.programs.tools.image import imwrite

_FRAME_NAME = "%06d.png"


class VideoManager:
    """Frames go in `output_dir/frames`, and videos in `output_dir`. An MP4 needs FFmpeg.

    With `automatic_build` the videos are made again whenever the number of frames has doubled.
    """

    def __init__(
        self,
        output_dir: Any,
        video_filename: str | None = None,
        width: int | None = None,
        height: int | None = None,
        post_processor: Any = None,
        framerate: float = 24,
        automatic_build: bool = True,
    ) -> None:
        if not number(framerate, "framerate") > 0:
            raise ArgumentError(f"`framerate` must be above 0, not {framerate}")
        self.framerate, self.automatic_build = framerate, automatic_build
        self.post_processor = post_processor
        self.frame_counter = 0
        self._size = size_of((width, height), "(width, height)") if width or height else None
        self._stem = Path(output_dir, Path(video_filename or "video").with_suffix(""))
        self._frames = Path(output_dir, "frames")
        try:
            self._frames.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise RunError(f"the folder {self._frames} cannot be made: {error}") from None

    def get_output_filename(self, suffix: str) -> str:
        return f"{self._stem}{suffix}"

    def get_frame_directory(self) -> str:
        return str(self._frames)

    def write_frame(self, img: Any) -> None:
        image = images.channels_of(self.post_processor.process(img) if self.post_processor else img)
        self._size = self._size or (image.shape[0], image.shape[1])
        imwrite(image, self._frames / (_FRAME_NAME % self.frame_counter))
        self.frame_counter += 1
        if self.automatic_build and self.frame_counter >= 4 and self.frame_counter.bit_count() == 1:
            self.make_video(mp4=bool(shutil.which("ffmpeg")))

    def write_frames(self, images: Iterable[Any]) -> None:
        for image in images:
            self.write_frame(image)

    def _paths(self) -> list[Path]:
        return [self._frames / (_FRAME_NAME % n) for n in range(self.frame_counter)]

    def clean_frames(self) -> None:
        """Delete the frames that this has written, and start again."""
        for path in self._paths():
            path.unlink(missing_ok=True)
        self.frame_counter = 0

    def make_video(self, mp4: bool = True, gif: bool = True) -> None:
        if not (self.frame_counter and self._size):
            raise RunError("there are no frames to make a video of", help="call `write_frame`")
        if gif:
            self._make_gif(self._size)
        if mp4 and shutil.which("ffmpeg"):
            self._make_mp4(*self._size)
        elif mp4 and gif:
            warnings.warn("only the GIF was made, because an MP4 needs FFmpeg", stacklevel=2)
        elif mp4:
            raise UnsupportedError("an MP4 needs FFmpeg", help="install it, or pass `gif=True`")

    def _make_gif(self, size: tuple[int, int]) -> None:
        def read(path: Path) -> Image.Image:
            with Image.open(path) as picture:
                return picture.convert("RGB").resize(size)

        first, *rest = self._paths()
        # A GIF counts hundredths of a second, and browsers slow down any frame shorter than two.
        duration = max(round(100 / self.framerate), 2) * 10
        options = {"save_all": True, "append_images": map(read, rest), "duration": duration}
        images.save(read(first), self.get_output_filename(".gif"), loop=0, **options)

    def _make_mp4(self, width: int, height: int) -> None:
        command = ["ffmpeg", "-nostdin", "-y", "-loglevel", "error"]
        command += ["-framerate", str(self.framerate), "-i", _FRAME_NAME]
        # An earlier run may have left more frames. Players want even sides and this pixel format.
        command += ["-frames:v", str(self.frame_counter), "-pix_fmt", "yuv420p"]
        command += ["-s", f"{width + width % 2}x{height + height % 2}"]
        command += [str(Path(self.get_output_filename(".mp4")).absolute())]
        ran = subprocess.run(command, cwd=self._frames, capture_output=True, text=True)
        if ran.returncode:
            raise RunError(f"FFmpeg could not make the MP4: {ran.stderr.strip()}")
