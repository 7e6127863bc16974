#include "core/base/Error.h"
#include "core/formats/arrays/Codecs.h"

#include <zip.h>

#include <array>

namespace backstep {
namespace {

constexpr std::string_view memberSuffix = ".npy";

using ZipSource = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using ZipArchive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

ZipSource sourceOver(std::string_view bytes)
{
    return {zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free};
}

ZipArchive openArchive(const ZipSource& source, int flags)
{
    ZipArchive archive(zip_open_from_source(source.get(), flags, nullptr), zip_discard);
    if (!archive)
        fail("this is not a .npz archive, or it is cut short");
    // The archive took over one reference.
    zip_source_keep(source.get());
    return archive;
}

/// Grows with the data that arrives, whatever size the archive claims. Empty on an error.
template <typename Stream>
std::optional<std::string> readToEnd(Stream* stream, zip_int64_t (*read)(Stream*, void*, zip_uint64_t))
{
    std::string bytes;
    std::array<char, 65536> chunk{};
    zip_int64_t count = 0;
    while ((count = read(stream, chunk.data(), chunk.size())) > 0)
        bytes.append(chunk.data(), count);
    return count == 0 ? std::optional(std::move(bytes)) : std::nullopt;
}

Tensor readMember(zip_t* archive, zip_int64_t index)
{
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(archive, index, 0), zip_fclose);
    if (!file)
        fail("{}", zip_strerror(archive));
    const std::optional<std::string> bytes = readToEnd(file.get(), zip_fread);
    if (!bytes)
        fail("it is damaged ({})", zip_file_strerror(file.get()));
    return decodeNpy(*bytes);
}

void addMember(zip_t* archive, const std::string& name, std::string_view bytes)
{
    // 1980-01-01, so that equal arrays give equal files.
    constexpr zip_uint16_t dosDate = 0x21;
    zip_source_t* source = sourceOver(bytes).release();
    const zip_int64_t index =
        zip_file_add(archive, (name + std::string(memberSuffix)).c_str(), source, ZIP_FL_ENC_UTF_8);
    if (index < 0) {
        zip_source_free(source);
        fail("array '{}': {}", name, zip_strerror(archive));
    }
    zip_set_file_compression(archive, index, ZIP_CM_STORE, 0);
    zip_file_set_dostime(archive, index, 0, dosDate, 0);
}

} // namespace

NamedTensors decodeNpz(std::string_view bytes)
{
    const ZipSource source = sourceOver(bytes);
    const ZipArchive archive = openArchive(source, ZIP_RDONLY);
    NamedTensors arrays;
    for (zip_int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
        std::string name = zip_get_name(archive.get(), index, ZIP_FL_ENC_RAW);
        if (name.ends_with('/') || name.starts_with("__MACOSX/"))
            continue;
        if (name.ends_with(memberSuffix))
            name.resize(name.size() - memberSuffix.size());
        try {
            arrays.push_back({name, readMember(archive.get(), index)});
        } catch (const Error& error) {
            fail("array '{}': {}", name, error.what());
        }
    }
    return arrays;
}

std::string encodeNpz(const NamedTensors& arrays)
{
    // libzip writes nothing for an archive without members. This is the record that ends one.
    if (arrays.empty())
        return "PK\5\6" + std::string(18, '\0');
    const ZipSource source = sourceOver({});
    ZipArchive archive = openArchive(source, ZIP_TRUNCATE);
    // libzip reads the members only on closing, so they must stay where they are until then.
    std::vector<std::string> members;
    members.reserve(arrays.size());
    for (const auto& [name, tensor] : arrays)
        addMember(archive.get(), name, members.emplace_back(encodeNpy(tensor)));
    if (zip_close(archive.get()) != 0)
        fail("{}", zip_strerror(archive.get()));
    std::ignore = archive.release();
    members.clear();

    std::optional<std::string> bytes;
    if (zip_source_open(source.get()) == 0)
        bytes = readToEnd(source.get(), zip_source_read);
    if (!bytes)
        fail("{}", zip_error_strerror(zip_source_error(source.get())));
    return std::move(*bytes);
}

} // namespace backstep
