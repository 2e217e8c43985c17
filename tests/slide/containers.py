"""Write one picture as scanners and converters would."""

import imagecodecs
import numpy as np
import pydicom
import tifffile
import zarr
from pydicom import uid
from pydicom.encaps import encapsulate


def _item(**values):
    item = pydicom.Dataset()
    item.update(values)
    return item


def dicom(path, rgb, mpp, *, codec=None, kind="VOLUME", without=(), fragments=1):
    """Tiles listed in `without` are left out, and the rest are then stored in reverse with their positions."""
    side, syntax = (
        64,
        {None: uid.ExplicitVRLittleEndian, "jpeg": uid.JPEGBaseline8Bit, "jpeg2k": uid.JPEG2000Lossless}[codec],
    )
    padded = np.pad(rgb, ((0, -len(rgb) % side), (0, -rgb.shape[1] % side), (0, 0)), "edge")
    corners = [(x, y) for y in range(0, len(padded), side) for x in range(0, padded.shape[1], side)]
    corners = [corner for corner in corners[::-1] if corner not in without] if without else corners
    encode = {
        None: np.ndarray.tobytes,
        "jpeg": lambda tile: imagecodecs.jpeg8_encode(tile, 100, subsampling="444"),
        "jpeg2k": lambda tile: imagecodecs.jpeg2k_encode(tile, reversible=True, codecformat="j2k"),
    }[codec]
    frames = [bytes(encode(padded[y : y + side, x : x + side].copy())) for x, y in corners]
    file = _item(
        SOPClassUID=uid.VLWholeSlideMicroscopyImageStorage,
        SOPInstanceUID="1.2.3",
        SeriesInstanceUID="1.2.4",
        PatientName="Doe^Jane",
        ImageType=["ORIGINAL", "PRIMARY", kind, "NONE"],
        PhotometricInterpretation="YBR_FULL" if codec == "jpeg" else "RGB",
        SharedFunctionalGroupsSequence=[_item(PixelMeasuresSequence=[_item(PixelSpacing=[mpp / 1000] * 2)])],
        PixelData=encapsulate(frames, fragments) if codec else b"".join(frames),
    )
    file.update({"Rows": side, "Columns": side, "SamplesPerPixel": 3, "BitsAllocated": 8, "BitsStored": 8})
    file.update(
        {"TotalPixelMatrixRows": len(rgb), "TotalPixelMatrixColumns": rgb.shape[1], "NumberOfFrames": len(frames)}
    )
    if without:
        places = [
            _item(ColumnPositionInTotalImagePixelMatrix=x + 1, RowPositionInTotalImagePixelMatrix=y + 1)
            for x, y in corners
        ]
        file.PerFrameFunctionalGroupsSequence = [_item(PlanePositionSlideSequence=[place]) for place in places]
    file.file_meta = pydicom.FileMetaDataset(_item(TransferSyntaxUID=syntax))
    path.parent.mkdir(exist_ok=True)
    file.save_as(path, enforce_file_format=True)
    return path


def ome_zarr(path, rgb, mpp, version=3):
    axes = [{"name": name} for name in "tcz"] + [{"name": name, "unit": "nanometer"} for name in "yx"]
    levels = [
        {"path": str(n), "coordinateTransformations": [{"type": "scale", "scale": [1, 1, 1, *[1000 * mpp * 2**n] * 2]}]}
        for n in (0, 1)
    ]
    image = {"multiscales": [{"axes": axes, "datasets": levels}]}
    group = zarr.open_group(path, mode="w", zarr_format=version, attributes={"ome": image} if version == 3 else image)
    for level in (0, 1):
        planes = np.moveaxis(rgb[:: 2**level, :: 2**level], 2, 0)[None, :, None]
        group.create_array(str(level), data=planes, chunks=(1, 1, 1, 64, 64))
    return path


def leica(path, rgb, mpp, origin, canvas):
    """An SCN file whose scan lies at `origin` on a larger canvas."""
    (height, width, _), nm = rgb.shape, round(mpp * 1000)
    description = f"""<?xml version="1.0"?>
<scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
<collection sizeX="{canvas[0] * nm}" sizeY="{canvas[1] * nm}">
<image><pixels><dimension sizeX="{width}" sizeY="{height}" r="0" ifd="0"/></pixels>
<view sizeX="{width * nm}" sizeY="{height * nm}" offsetX="{origin[0] * nm}" offsetY="{origin[1] * nm}"/>
<scanSettings><objectiveSettings><objective>20</objective></objectiveSettings><illuminationSettings>
<illuminationSource>brightfield</illuminationSource></illuminationSettings></scanSettings></image></collection></scn>"""
    tifffile.imwrite(
        path,
        rgb,
        tile=(64, 64),
        description=description,
        metadata=None,
        resolution=(1e4 / mpp,) * 2,
        resolutionunit="CENTIMETER",
    )
    return path


def ndpi(path, rgb, mpp, center_offset_nm):
    """OpenSlide knows a Hamamatsu file by its private tags, and reads its one JPEG."""
    tags = [(65420, "I", 1, 1), (65421, "f", 1, 20.0), (65424, "i", 1, 0)]
    tags += [(tag, "i", 1, value) for tag, value in zip((65422, 65423), center_offset_nm, strict=True)]
    jpeg = imagecodecs.jpeg8_encode(rgb, 100, subsampling="444")
    with tifffile.TiffWriter(path) as file:
        options = {"resolution": (1e4 / mpp,) * 2, "resolutionunit": "CENTIMETER", "extratags": tags, "metadata": None}
        file.write(
            iter([jpeg]),
            shape=rgb.shape,
            dtype="u1",
            compression="jpeg",
            photometric="ycbcr",
            subsampling=(1, 1),
            rowsperstrip=len(rgb),
            **options,
        )
    # NDPI follows a directory with eight bytes of offset and four more for each tag, so it is moved to the end.
    content = bytearray(path.read_bytes())
    start = int.from_bytes(content[4:8], "little")
    count = int.from_bytes(content[start : start + 2], "little")
    directory = content[start : start + 2 + 12 * count]
    content[4:12] = len(content).to_bytes(8, "little")
    path.write_bytes(content + directory + bytes(8 + 4 * count))
    return path
