"""Turns a picture into a PNG or JPEG that every vision model takes."""

import io

from PIL import Image, ImageOps

from pannier.documents.content import Content, Unreadable

FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
MAX_MEGAPIXELS = 80
LONGEST_SIDE = 2048  # models scale down further, so more would only slow each request


def read_image(data: bytes) -> Content:
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height > MAX_MEGAPIXELS * 10**6:
            raise Image.DecompressionBombError
        return _prepared(image)
    except Image.DecompressionBombError as error:
        raise Unreadable(f"has more than {MAX_MEGAPIXELS} megapixels; attach a smaller copy.") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise Unreadable("is damaged, or an image that Pannier cannot open; save it as PNG or JPEG.") from error


def _prepared(image: Image.Image) -> Content:
    """Sets the picture upright on white. Its metadata, such as where a photo was taken, stays behind."""
    is_photo, size = image.format in ("JPEG", "MPO"), image.size
    remarks = (
        ["Only its first frame or page was read."] if getattr(image, "is_animated", False) and not is_photo else []
    )
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    upright = ImageOps.exif_transpose(image).convert("RGBA")
    if image.size != size:
        remarks.append(f"It was scaled down to {upright.width} × {upright.height} pixels.")
    flat, saved = Image.new("RGB", upright.size, "white"), io.BytesIO()
    flat.paste(upright, mask=upright)
    flat.save(saved, "JPEG" if is_photo else "PNG", quality=90)
    return Content(image=saved.getvalue(), remark=" ".join(remarks))
