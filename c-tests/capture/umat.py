"""Runs a short OpenCV pipeline on UMat, and prints a sum of the result."""

import cv2
import numpy as np

assert cv2.ocl.useOpenCL()
picture = cv2.UMat(np.random.default_rng(1).integers(0, 256, (96, 128, 3), dtype=np.uint8))
grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
small = cv2.resize(cv2.GaussianBlur(grey, (5, 5), 1.5), (64, 48))
print(cv2.threshold(small, 127, 255, cv2.THRESH_BINARY)[1].get().sum())
