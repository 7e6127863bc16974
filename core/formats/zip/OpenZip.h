#pragma once

#include "core/base/Bytes.h"

#include <zip.h>

#include <functional>
#include <mutex>

namespace backstep {

/// libzip's archive over our bytes, for any thread. The members that are read on demand keep it alive.
class OpenZip {
public:
    explicit OpenZip(Bytes bytes);
    OpenZip(const OpenZip&) = delete;
    OpenZip& operator=(const OpenZip&) = delete;
    ~OpenZip();

    /// The facts of every entry, by index.
    std::vector<zip_stat_t> entries();
    /// Hands `take` the whole member, piece by piece. Fails unless it has the size and the checksum that it claims.
    void stream(const zip_stat_t& member, const std::function<void(std::string_view)>& take);
    /// From a member that is not compressed.
    void read(const zip_stat_t& member, std::uint64_t offset, std::span<char> target);

private:
    using File = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

    zip_int64_t serve(void* data, zip_uint64_t length, zip_source_cmd_t command);
    File open(const zip_stat_t& member);
    /// Fails with what our bytes threw, if they did: libzip is C, and cannot let that through.
    void rethrow();

    std::mutex m_mutex;
    Bytes m_bytes;
    std::uint64_t m_position = 0;
    zip_error_t m_error{};
    std::exception_ptr m_thrown;
    zip_t* m_archive = nullptr;
};

} // namespace backstep
