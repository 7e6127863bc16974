#include "core/base/Error.h"
#include "core/formats/zip/Zip.h"

#include <zip.h>

namespace backstep {
namespace {

zip_source_t* sourceOver(std::string_view bytes)
{
    return zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr);
}

void addMember(zip_t* archive, const ZipMember& member)
{
    // 1980-01-01
    constexpr zip_uint16_t dosDate = 0x21;
    zip_source_t* source = sourceOver(member.bytes);
    const zip_int64_t index = zip_file_add(archive, member.name.c_str(), source, ZIP_FL_ENC_UTF_8);
    if (index < 0) {
        zip_source_free(source);
        fail("member '{}': {}", member.name, zip_strerror(archive));
    }
    zip_set_file_compression(archive, index, member.isCompressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 0);
    zip_file_set_dostime(archive, index, 0, dosDate, 0);
}

std::string contentsOf(zip_source_t* source)
{
    zip_stat_t facts{};
    std::string bytes(zip_source_stat(source, &facts) == 0 ? facts.size : 0, '\0');
    if (zip_source_open(source) != 0 || zip_source_read(source, bytes.data(), bytes.size()) != std::ssize(bytes))
        fail("{}", zip_error_strerror(zip_source_error(source)));
    return bytes;
}

} // namespace

std::string writeZip(const std::vector<ZipMember>& members)
{
    // libzip writes nothing for an archive without members. This is the record that ends one.
    if (members.empty())
        return "PK\5\6" + std::string(18, '\0');
    const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> source(sourceOver({}), zip_source_free);
    std::unique_ptr<zip_t, decltype(&zip_discard)> archive(zip_open_from_source(source.get(), ZIP_TRUNCATE, nullptr),
                                                           zip_discard);
    if (!archive)
        throw std::bad_alloc();
    // The archive took over one reference.
    zip_source_keep(source.get());
    for (const ZipMember& member : members)
        addMember(archive.get(), member);
    if (zip_close(archive.get()) != 0)
        fail("{}", zip_strerror(archive.get()));
    std::ignore = archive.release();
    return contentsOf(source.get());
}

} // namespace backstep
