#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace backstep {

/// What a file holds. An input may give way to a newer version of itself, and to nothing else.
enum class Content : std::uint8_t {
    /// It is like no other, so it replaces no input, and as an input it is never replaced.
    Other,
    Project,
    Onnx,
    GraphText,
    /// A model's parameters, and nothing besides.
    Parameters,
};

/// The files that a command or a window has read. While this lives, nothing writes another kind of content over them.
class InputFiles {
public:
    /// Calls `read`, and protects each file that it notes on this thread, from that moment on.
    static std::shared_ptr<const InputFiles> readBy(const std::function<void()>& read);

    /// For readers. `role` completes "it is read as": "the model".
    static void note(const std::filesystem::path& path, std::string role, Content content = Content::Other);

    /// Fails if `output` is a protected file, through whatever spelling or link, that holds something else.
    static void requireReplaceable(const std::filesystem::path& output, Content content);

private:
    struct File {
        std::filesystem::path path;
        std::string role;
        Content content;
    };

    std::vector<File> m_files;
};

} // namespace backstep
