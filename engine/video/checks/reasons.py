"""Reject reasons for videos and mined pairs that belong to no check."""

from engine.core.reasons import Reason

VIDEO_REASONS = {
    "over_the_cap": Reason(
        meaning="The pair was good, but its video had --pairs-per-video larger motions.",
        advice="Raise `--pairs-per-video` to keep more.",
    ),
    "empty_video": Reason(meaning="The file was empty.", advice="Download or copy it again."),
    "unreadable_video": Reason(
        meaning="The file could not be opened as a video.",
        advice="Download it again, or export it as an H.264 MP4.",
    ),
    "playlist": Reason(
        meaning="The file only pointed at other files or addresses, which are never followed.",
        advice="Give the videos themselves.",
    ),
    "no_pictures": Reason(
        meaning="The file held no video.", advice="Leave it out, or export it again with its images."
    ),
    "too_short": Reason(
        meaning="The video was shorter than half a second.",
        advice="Leave it out. For numbered frames, check `--fps`.",
    ),
    "hdr_video": Reason(
        meaning="The video was HDR in a form that cannot be tone-mapped.",
        advice="Export it as HLG, HDR10 or SDR.",
    ),
    "duplicate_footage": Reason(
        meaning="The video repeated footage of another, which would have been in both splits.",
        advice="Nothing needs to change: the other video is mined.",
    ),
    "unusable_frames": Reason(
        meaning="The video's frames were too small or too large.",
        advice="Scale it to between 64 pixels a side and 8K, or leave it out.",
    ),
    "damaged_video": Reason(
        meaning="A part of the video could not be decoded. The rest was mined, with no pair across it.",
        advice="Download or copy it again to mine that part too.",
    ),
    "broken_timeline": Reason(
        meaning="Frames were missing, or recordings were joined. No pair spans that place.",
        advice="Nothing needs to change, unless a whole copy of the video is to be had.",
    ),
}
