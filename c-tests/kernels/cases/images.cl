/* Coordinates that no sampler clamps. */

__constant sampler_t clamps = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
__constant sampler_t exact = CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

//> launch shift 8x4 - image:8x4 output:8x4 int:0
//> launch shift 8x1 - image:8x4 output:8x4 int:1 // wrong
__kernel void shift(__read_only image2d_t from, __write_only image2d_t to, int by) {
    int2 at = (int2)(get_global_id(0) + by, get_global_id(1));
    float4 color = read_imagef(from, clamps, at + 9) / 2;
    color += read_imagef(from, exact, at) / 2; // FINDS reads pixel (8, 0) of from, but from has 8 x 4 pixels
    write_imagef(to, at, color); // FINDS writes pixel (8, 0) of to
}

float4 sample(__read_only image2d_t image, sampler_t sampler, float2 at) {
    return read_imagef(image, sampler, at); // FINDS reads pixel (-1, 2) of picture
}

//> launch sampled 1 1 image:8x4 sampler:clamp buffer:16 int:-1
//> launch sampled 1 1 image:8x4 sampler:none buffer:16 int:1
//> launch sampled 1 1 image:8x4 sampler:none buffer:16 int:-1 // wrong
__kernel void sampled(__read_only image2d_t picture, sampler_t sampler, __global float4 *out, int x) {
    *out = sample(picture, sampler, (float2)(x + 0.5f, 2.5f));
}

//> launch both 4x4 - image:4x4 output:4x4
//> launch both 5x4 - image:4x4 output:4x4 // wrong
__kernel void both(__read_only image2d_t from, __write_only image2d_t to) {
    const int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(to, at, read_imagef(from, at)); // FINDS reads pixel (4, AND writes pixel (4,
}
