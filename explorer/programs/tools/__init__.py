"""`ex.tools`: images, videos and meshes in files."""

from explorer.programs.tools import image
from explorer.programs.tools.image import imread, imresize, imshow, imwrite
from explorer.programs.tools.ply import PLYWriter
from explorer.programs.tools.video import VideoManager

__all__ = ["PLYWriter", "VideoManager", "image", "imread", "imresize", "imshow", "imwrite", "video"]
