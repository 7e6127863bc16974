#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace backstep {

/// A tensor of fewer bytes is never left in its file: those are the ones that shapes and labels are made from.
inline constexpr std::uint64_t fewestBytesOnDemand = std::uint64_t{16} << 10U;

/// Bytes in memory, or in a file from which they are read on demand. Cheap to copy, and for any thread.
class Bytes {
public:
    /// Where bytes come from that are not in memory.
    class Source {
    public:
        virtual ~Source() = default;
        /// Fills all of `target`, or fails.
        virtual void read(std::uint64_t offset, std::span<char> target) = 0;
        /// Fails if a checksum shows damage. The first call may read everything.
        virtual void verify() {}
    };

    /// No more than this is ever left on disk, so an ordinary model does not depend on its file once it is open.
    static constexpr std::uint64_t mostReadAtOnce = std::uint64_t{4} << 20U;

    /// A view: `text` must outlive it.
    template <std::convertible_to<std::string_view> Text>
    Bytes(const Text& text) : m_memory(text), m_size(m_memory.size())
    {
    }
    Bytes(std::shared_ptr<Source> source, std::uint64_t size) : m_source(std::move(source)), m_size(size) {}
    static Bytes owning(std::string text);
    /// A large file is kept open, so it may be renamed, replaced or deleted. Reading fails once it has been
    /// overwritten.
    static Bytes ofFile(const std::filesystem::path& path);

    std::uint64_t size() const { return m_size; }
    bool isOnDemand() const { return m_source != nullptr; }
    /// As much of that stretch as there is.
    Bytes part(std::uint64_t offset, std::uint64_t length = UINT64_MAX) const;
    std::string read() const;
    /// `target` is of the same size.
    void readInto(std::span<char> target) const;
    /// All of them, without a copy. Not for those on demand.
    std::string_view view() const;
    void verify() const;

private:
    std::shared_ptr<const std::string> m_owned;
    std::string_view m_memory;
    std::shared_ptr<Source> m_source;
    std::uint64_t m_offset = 0;
    std::uint64_t m_size = 0;
};

} // namespace backstep
