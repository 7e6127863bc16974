#include "core/base/Error.h"
#include "core/formats/arrays/Codecs.h"
#include "core/formats/zip/Zip.h"

namespace backstep {
namespace {

constexpr std::string_view memberSuffix = ".npy";

} // namespace

ArrayEntries decodeNpz(std::string_view bytes)
{
    if (!isZip(bytes))
        fail("this is not a .npz archive");
    const ZipReader archive(bytes);
    ArrayEntries arrays;
    for (const std::string& member : archive.names()) {
        std::string name = member;
        if (name.ends_with(memberSuffix))
            name.resize(name.size() - memberSuffix.size());
        try {
            arrays.push_back({.name = name, .tensor = decodeNpy(archive.read(member))});
        } catch (const UnsupportedArray& error) {
            arrays.push_back({name, ArrayEntry::Kind::Unsupported, {}, error.what()});
        } catch (const Error& error) {
            fail("array '{}': {}", name, error.what());
        }
    }
    return arrays;
}

std::string encodeNpz(const NamedTensors& arrays)
{
    std::vector<ZipMember> members;
    for (const auto& [name, tensor] : arrays)
        members.push_back({name + std::string(memberSuffix), encodeNpy(tensor)});
    return writeZip(members);
}

} // namespace backstep
