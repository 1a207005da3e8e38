"""Writes the stacks in this folder with tifffile and imagecodecs. Stacks.pattern has the values."""

import numpy as np
from tifffile import imwrite

z, y, x = np.mgrid[:5, :9, :18]
pattern = (z * 12007 + y * 1009 + x * 331) % 65536
u8, u16 = (pattern % 256).astype("u1"), pattern.astype("u2")
i16, f32 = (pattern - 32768).astype("i2"), ((pattern - 32768) / 8).astype("f4")

imwrite("uint8-packbits.tif", u8, compression="packbits", rowsperstrip=4)
imwrite("uint16-deflate-predictor.tif", u16, compression="zlib", predictor=True, rowsperstrip=4)
imwrite("uint16-lzw-big-endian-bigtiff.tif", u16, compression="lzw", byteorder=">", bigtiff=True)
imwrite("uint16-ome.tif", u16, ome=True, metadata={"axes": "ZYX"})
imwrite("uint16-one-page.tif", u16, imagej=True, truncate=True, byteorder=">", metadata={"axes": "ZYX"})
imwrite("int16-one-page.tif", i16, truncate=True)
imwrite("float32-tiles-predictor.tif", f32, compression="zlib", predictor=True, tile=(16, 16))

imwrite("refused-4d.tif", u8[:4, :2, :5].reshape(2, 2, 2, 5), photometric="minisblack")
imwrite("refused-float64.tif", f32[:2, :2, :5].astype("f8"))
imwrite("refused-zstd.tif", u8[:2, :2, :5], compression="zstd")
imwrite("refused-ragged.tif", u8[0, :2])
imwrite("refused-ragged.tif", u8[0, :1], append=True)
imwrite("refused-two-stacks.tif", u8[:2, :2, :5])
imwrite("refused-two-stacks.tif", u8[:2, :2, :5], append=True)
