//! Extensions of the kernel language, which add nothing to the API but a name.

#[extension(version = "1.0.0")] mod cl_khr_3d_image_writes {}
#[extension(version = "1.0.0")] mod cl_khr_async_work_group_copy_fence {}
#[extension(version = "1.0.0")] mod cl_khr_byte_addressable_store {}
#[extension(version = "1.0.0")] mod cl_khr_device_enqueue_local_arg_types {}
#[extension(version = "1.0.0")] mod cl_khr_expect_assume {}
#[extension(version = "1.0.0")] mod cl_khr_extended_async_copies {}
#[extension(version = "1.0.0")] mod cl_khr_extended_bit_ops {}
#[extension(version = "1.0.0")] mod cl_khr_local_int32_base_atomics {}
#[extension(version = "1.0.0")] mod cl_khr_local_int32_extended_atomics {}
#[extension(version = "1.0.0")] mod cl_khr_int64_base_atomics {}
#[extension(version = "1.0.0")] mod cl_khr_int64_extended_atomics {}
#[extension(version = "1.0.0")] mod cl_khr_mipmap_image_writes {}
#[extension(version = "1.0.0")] mod cl_khr_select_fprounding_mode {}
#[extension(version = "1.0.0")] mod cl_khr_srgb_image_writes {}
#[extension(version = "1.0.0")] mod cl_khr_subgroup_extended_types {}
#[extension(version = "1.0.0")] mod cl_khr_subgroup_non_uniform_vote {}
#[extension(version = "1.0.0")] mod cl_khr_subgroup_ballot {}
#[extension(version = "1.0.0")] mod cl_khr_subgroup_non_uniform_arithmetic {}
#[extension(version = "1.0.0")] mod cl_khr_subgroup_shuffle {}
#[extension(version = "1.0.0")] mod cl_khr_subgroup_shuffle_relative {}
#[extension(version = "1.0.0")] mod cl_khr_subgroup_clustered_reduce {}
#[extension(version = "1.0.0")] mod cl_khr_subgroup_rotate {}
#[extension(version = "1.0.0")] mod cl_khr_work_group_uniform_arithmetic {}
#[extension(version = "1.0.0")] mod cl_khr_spirv_no_integer_wrap_decoration {}
#[extension(version = "1.0.0")] mod cl_khr_spirv_extended_debug_info {}
#[extension(version = "1.0.0")] mod cl_khr_spirv_linkonce_odr {}
