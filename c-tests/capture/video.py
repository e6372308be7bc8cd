"""`video.py FRAMES`: runs an OpenCV pipeline on that many frames of noise, each a range, and prints a sum of the results."""

import sys

import clshim
import cv2
import numpy as np

assert cv2.ocl.useOpenCL()
random = np.random.default_rng(1)
total = 0
for _ in range(int(sys.argv[1])):
    pixels = random.integers(0, 256, (720, 1280, 3), dtype=np.uint8)
    with clshim.range("frame"):
        grey = cv2.cvtColor(cv2.UMat(pixels), cv2.COLOR_BGR2GRAY)
        small = cv2.resize(cv2.GaussianBlur(grey, (5, 5), 1.5), (640, 360))
        total += int(cv2.threshold(small, 127, 255, cv2.THRESH_BINARY)[1].get().sum())
print(total)
