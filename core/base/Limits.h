#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

/// How much a file may ask of us. docs/limits.md gives each figure beside what real models need.
namespace backstep::limits {

inline constexpr int rank = 64;
/// Of blocks in blocks, and of nodes written in place in graph text.
inline constexpr int blockNesting = 128;
/// Of an ONNX or TensorFlow file's subgraphs and calls, each of which may become two blocks.
inline constexpr int subgraphNesting = 48;
/// Of a TorchScript file's expressions, blocks, calls and modules.
inline constexpr int scriptNesting = 100;
inline constexpr int jsonNesting = 400;
inline constexpr std::size_t pickledValues = 2'000'000;

// What a file expands to may grow with its size. So large models fit, and a small bomb is refused early.

constexpr std::uint64_t nodes(std::uint64_t fileBytes)
{
    constexpr std::uint64_t most = 2'000'000;
    const std::uint64_t earned = 200'000 + fileBytes / 4;
    return earned < most ? earned : most;
}

/// Of all the members of an archive, and again of all the tensors that are made while a file is read.
constexpr std::uint64_t unpackedBytes(std::uint64_t fileBytes)
{
    return (512 << 20) + 64 * fileBytes;
}

/// Of one member that is parsed, since its syntax tree is many times as large.
constexpr std::uint64_t unpackedTextBytes(std::uint64_t fileBytes)
{
    return (8 << 20) + 128 * fileBytes;
}

/// Calls `read`, and fails once it has made more nodes or tensors than a file of this size may expand to.
/// They are counted where they are made, so the limits hold whatever trick of whichever format asks for them.
void whileReading(std::uint64_t fileBytes, const std::function<void()>& read);

// These do nothing unless their thread is within `whileReading`.
void countNode();
void countTensor(std::uint64_t bytes);
/// Raises the limits as if the file were larger: for data that lies in another file.
void countMoreInput(std::uint64_t bytes);

/// Fails on JSON that nests too deeply to be copied or walked by recursion.
void requireShallowJson(std::string_view text);

} // namespace backstep::limits
