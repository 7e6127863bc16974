#pragma once

#include <filesystem>
#include <optional>

namespace backstep {

/// The bytes that this process may use: the machine's memory, or less under a limit on the process or its container.
std::size_t usableMemory();

/// The least limit on memory of the process's control groups and their ancestors, in version 1 or 2.
/// `root` holds `proc` and `sys`.
std::optional<std::size_t> controlGroupLimit(const std::filesystem::path& root = "/");

} // namespace backstep
