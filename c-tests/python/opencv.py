"""Blurs an image with OpenCV, on OpenCL."""

import cv2
import numpy as np


def blur(image: cv2.UMat) -> cv2.UMat:
    return cv2.blur(image, (3, 3))


blur(cv2.UMat(np.ones((16, 16), np.uint8))).get()
