"""A small copy of an untrusted image."""

import io
import warnings
from typing import BinaryIO

from PIL import Image

from runsift.problems import InputError

_MOST_PIXELS = 25_000_000
_MOST_BYTES = 64 * 2**20
_SIZE = (720, 540)
# Pillow would hand some other formats to outside programs.
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")


def shrink(file: BinaryIO, size: int) -> bytes:
    """A WebP image on white. Raises `InputError` for one that is broken or too large."""
    too_large = f"It is past the limit of {_MOST_PIXELS // 10**6} megapixels or {_MOST_BYTES // 2**20} MB."
    if size > _MOST_BYTES:
        raise InputError(too_large)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > _MOST_PIXELS:
                raise Image.DecompressionBombError
            small = image.convert("RGBA")
        small.thumbnail(_SIZE)
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except Exception:
        # The decoders raise many kinds of error for a damaged file.
        raise InputError("It is not a whole PNG, JPEG, GIF or WebP image.") from None
    page = Image.new("RGB", small.size, "white")
    page.paste(small, mask=small)
    content = io.BytesIO()
    page.save(content, "WEBP", quality=75, method=2)
    return content.getvalue()
