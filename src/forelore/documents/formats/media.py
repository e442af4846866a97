"""Text from pictures, through Tesseract, and from speech, through a local Whisper model."""

import functools
import importlib.util
import io
import os
import shutil
import subprocess
import warnings
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from forelore import parts, platforms
from forelore.documents.passages import Parsed, Section, paragraphs
from forelore.errors import UnavailableError, ValidationError, missing_extra

MAX_FRAMES = 500
OCR_SECONDS = 120

_SPAN = 60
"""Seconds of speech in one section."""


def require_ocr() -> None:
    if not importlib.util.find_spec("PIL"):
        raise missing_extra("Reading pictures", "ocr")
    if not shutil.which("tesseract"):
        raise UnavailableError("Reading pictures needs Tesseract. Install it, and put it on PATH.")


def picture(data: bytes, language: str) -> Parsed:
    require_ocr()
    from PIL import Image, ImageOps, ImageSequence

    formats = ["PNG", "JPEG", "TIFF", "BMP", "WEBP"]
    try:
        with (
            warnings.catch_warnings(action="error", category=Image.DecompressionBombWarning),
            Image.open(io.BytesIO(data), formats=formats) as image,
        ):
            pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
            if pages > MAX_FRAMES:
                raise ValidationError(f"It has {pages:,} pages; the limit is {MAX_FRAMES}.")
            frames = islice(ImageSequence.Iterator(image), pages)
            texts = [recognise(ImageOps.exif_transpose(frame), language) for frame in frames]
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise ValidationError(f"It has over {Image.MAX_IMAGE_PIXELS:,} pixels.") from error
    except OSError as error:
        raise ValidationError("It is damaged, or is not a picture.") from error
    return Parsed(
        [
            Section(paragraphs(text), place=f"page {number}" if pages > 1 else "")
            for number, text in enumerate(texts, 1)
        ]
    )


def recognise(image: Any, language: str) -> str:
    """The text in a Pillow image."""
    png = io.BytesIO()
    image.convert("RGBA" if image.has_transparency_data else "L").save(png, "PNG", compress_level=1)
    try:
        done = subprocess.run(
            [platforms.program("tesseract"), "stdin", "stdout", "-l", language],
            input=png.getvalue(),
            capture_output=True,
            timeout=OCR_SECONDS,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise ValidationError(f"Tesseract took over {OCR_SECONDS} s for one page.") from error
    if b"Failed loading language" in done.stderr:
        raise UnavailableError(f"Tesseract has no data for '{language}' (FORELORE_OCR_LANGUAGE).")
    if done.returncode:
        raise ValidationError(f"Tesseract could not read it (exit code {done.returncode}).")
    return done.stdout.decode(errors="replace").replace("\r", "").replace("\f", "")


def speech(data: bytes, model: str) -> Parsed:
    whisper = _whisper(model)
    decoder = importlib.import_module("av")
    try:
        segments, _ = whisper.transcribe(io.BytesIO(data), vad_filter=True)
        spoken = [(int(segment.start), segment.text.strip()) for segment in segments]
    except (decoder.FFmpegError, IndexError) as error:
        raise ValidationError("It is damaged, or holds no sound.") from error
    spans = (list(span) for _, span in groupby(spoken, lambda said: said[0] // _SPAN))
    return Parsed(
        [
            Section(
                [text for _, text in span], (), "at {}:{:02}".format(*divmod(span[0][0], 60)), " "
            )
            for span in spans
        ]
    )


@functools.lru_cache(maxsize=1)
def _whisper(model: str) -> Any:
    if not parts.is_installed("onnxruntime"):
        raise UnavailableError(f"Speech cannot be read: {parts.why_missing('onnxruntime')}.")
    if not importlib.util.find_spec("faster_whisper"):
        raise missing_extra("Transcription", "transcribe")
    if not model:
        raise UnavailableError(
            "Transcription needs FORELORE_WHISPER_MODEL, the folder of a faster-whisper model."
        )
    from faster_whisper import WhisperModel
    from faster_whisper.utils import download_model

    try:
        folder = Path(model).expanduser()
        folder = folder if folder.is_dir() else Path(download_model(model, local_files_only=True))
        # Without a tokenizer of its own, the library would fetch one.
        (folder / "tokenizer.json").stat()
        return WhisperModel(str(folder), device="cpu", compute_type="int8", local_files_only=True)
    except (OSError, ValueError, RuntimeError) as error:
        raise UnavailableError(
            f"{model} is not a complete faster-whisper model on this machine, "
            "and an import downloads none."
        ) from error
