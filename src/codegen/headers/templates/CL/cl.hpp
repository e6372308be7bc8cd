// Serves programs written for the retired C++ bindings of OpenCL 1.2, by way of Khronos's <CL/opencl.hpp>.
#ifndef CL_HPP_LEGACY_
#define CL_HPP_LEGACY_

#ifndef CL_HPP_TARGET_OPENCL_VERSION
#define CL_HPP_TARGET_OPENCL_VERSION 120
#endif
#ifndef CL_HPP_MINIMUM_OPENCL_VERSION
#define CL_HPP_MINIMUM_OPENCL_VERSION 110
#endif
#if defined(__CL_ENABLE_EXCEPTIONS) && !defined(CL_HPP_ENABLE_EXCEPTIONS)
#define CL_HPP_ENABLE_EXCEPTIONS
#endif
#ifndef CL_HPP_CL_1_2_DEFAULT_BUILD
#define CL_HPP_CL_1_2_DEFAULT_BUILD
#endif
#ifndef CL_HPP_ENABLE_SIZE_T_COMPATIBILITY
#define CL_HPP_ENABLE_SIZE_T_COMPATIBILITY
#endif
#define CL_HPP_NO_STD_STRING

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

namespace cl {

// cl::Program::Sources holds these. Old programs fill it with (pointer, length) pairs, and newer ones with strings.
class string : public std::string {
public:
    using std::string::string;
    string() = default;
    string(const std::string &text) : std::string(text) {}

    // As in the C API, a length of zero means that the text is terminated.
    template <class Length>
    string(const std::pair<const char *, Length> &text)
        : std::string(text.first, text.second ? std::size_t(text.second) : traits_type::length(text.first)) {}

    template <class Length>
    string(const std::pair<char *, Length> &text) : string(std::pair<const char *, Length>(text)) {}
};

typedef std::string STRING_CLASS;

namespace detail {

// Lets getInfo(name, &text) fill a std::string, which it would otherwise take for plain bytes.
template <class Query>
inline std::int32_t getInfoHelper(Query query, std::uint32_t name, std::string *text, long) {
    std::size_t size = 0;
    std::int32_t status = query(name, 0, nullptr, &size);
    std::string answer(size, '\0');
    if (status == 0 && size > 0) {
        status = query(name, size, &answer[0], nullptr);
    }
    if (status == 0 && text) {
        *text = answer.c_str();
    }
    return status;
}

} // namespace detail
} // namespace cl

#include <CL/opencl.hpp>

namespace cl {

using compatibility::make_kernel;

inline LocalSpaceArg __local(std::size_t size) { return Local(size); }

} // namespace cl

#define VECTOR_CLASS std::vector

#endif
