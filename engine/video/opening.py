"""Opens one video file, without following references to other files or URLs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import av

from engine.errors import AssetError

# Self-contained formats. The audio formats are listed only so that audio-only files can be diagnosed.
ALLOWED_FORMATS = (
    "apng,asf,avi,dv,flv,gif,h264,hevc,ivf,matroska,mov,mpeg,mpegts,mpegvideo,mxf,nut,ogg,webp_anim,"
    "yuv4mpegpipe,aac,flac,mp3,wav"
)
# FFmpeg receives a file object, and may open no other file or URL.
RESTRICTED_CONTAINER_OPTIONS = {"format_whitelist": ALLOWED_FORMATS, "protocol_whitelist": "none"}
PLAYLIST_SIGNATURES = (
    b"#extm3u",
    b"ffconcat",
    b"<mpd",
    b"<asx",
    b"[playlist]",
    b"[reference]",
    b"v=0",
    b"http",
)
HEADER_BYTES = 512


@contextmanager
def open_video(path: Path) -> Iterator[Any]:
    """Yields the main video stream. Raises AssetError with the cause if there is none."""
    with ExitStack() as stack:
        try:
            if not path.is_file():
                raise AssetError("unreadable_video", "it is not a file, or its link leads nowhere")
            file = stack.enter_context(path.open("rb"))
            header = file.read(HEADER_BYTES)
            file.seek(0)
        except OSError as error:
            raise AssetError("unreadable_video", f"it cannot be read: {error.strerror}") from None
        if not header:
            raise AssetError("empty_video", "the file is empty; download or export it again")
        try:
            container = stack.enter_context(
                av.open(file, "r", container_options=RESTRICTED_CONTAINER_OPTIONS)
            )
        except (av.FFmpegError, OSError, ValueError):
            raise _diagnose_open_failure(header.lower()) from None
        yield _select_video_stream(container)


def _diagnose_open_failure(header: bytes) -> AssetError:
    if header.startswith(b"version https://git-lfs"):
        return AssetError("unreadable_video", "it is a Git LFS pointer, not the video; run `git lfs pull`")
    if b"\0" not in header and any(signature in header for signature in PLAYLIST_SIGNATURES):
        return AssetError("playlist", "it only points at other files or addresses; give the videos instead")
    return AssetError("unreadable_video", "it is corrupt, cut short or no video; export it again as MP4")


def _select_video_stream(container: Any) -> Any:
    cover_art_flag = av.stream.Disposition.attached_pic
    streams = [stream for stream in container.streams.video if not stream.disposition & cover_art_flag]
    if not streams:
        raise AssetError("no_pictures", f"it holds {'only sound' if container.streams.audio else 'no video'}")
    if not (decodable := [stream for stream in streams if stream.cctx]):
        raise AssetError("unreadable_video", "there is no decoder for its pictures; export it again as H.264")
    # An animated AVIF has a still image of the same size as its first stream.
    return max(decodable, key=lambda stream: (stream.cctx.width * stream.cctx.height, stream.frames > 1))
