#include "core/formats/tensorflow/Bundle.h"

#include "core/base/Error.h"
#include "core/base/Limits.h"
#include "core/formats/tensorflow/Fields.h"
#include "core/formats/tensorflow/Tensors.h"
#include "core/tensor/Packing.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace backstep::tensorflow {
namespace {

constexpr std::string_view bundleIndexName = "variables/variables.index";

enum BundleHeaderField : std::uint8_t { BundleShardCount = 1, BundleIsBigEndian = 2 };
enum BundleEntryField : std::uint8_t {
    BundleType = 1,
    BundleShape = 2,
    BundleShard = 3,
    BundleOffset = 4,
    BundleSize = 5,
    BundleChecksum = 6,
    BundleSlices = 7,
};

/// CRC-32C, rotated and offset as these files store it.
std::uint32_t maskedChecksum(std::string_view bytes)
{
    static const std::array<std::uint32_t, 256> remainders = [] {
        std::array<std::uint32_t, 256> all{};
        for (std::uint32_t byte = 0; byte < all.size(); ++byte) {
            all[byte] = byte;
            for (int bit = 0; bit < 8; ++bit)
                all[byte] = (all[byte] >> 1U) ^ ((all[byte] & 1U) * 0x82F63B78U);
        }
        return all;
    }();
    std::uint32_t crc = ~0U;
    for (const char byte : bytes)
        crc = remainders[(crc ^ static_cast<std::uint8_t>(byte)) & 0xFFU] ^ (crc >> 8U);
    crc = ~crc;
    return ((crc >> 15U) | (crc << 17U)) + 0xA282EAD8U;
}

void requireSoundIndex(bool isSound)
{
    if (!isSound)
        fail("{} is damaged or cut short", bundleIndexName);
}

// These three take what they give off the front of `bytes`.

std::string_view takeBytes(std::string_view& bytes, std::uint64_t count)
{
    requireSoundIndex(count <= bytes.size());
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
}

std::uint32_t takeWord(std::string_view& bytes)
{
    std::uint32_t word = 0;
    std::memcpy(&word, takeBytes(bytes, sizeof word).data(), sizeof word);
    return word;
}

std::uint64_t takeVarint(std::string_view& bytes)
{
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        requireSoundIndex(shift < 64);
        const std::uint64_t byte = static_cast<std::uint8_t>(takeBytes(bytes, 1).front());
        value |= (byte & 0x7FU) << shift;
        if (byte < 0x80U)
            return value;
    }
}

/// Reads LevelDB's table format: blocks of entries, a block that says where those are, and a footer that finds it.
class SortedTable {
public:
    using Visitor = std::function<void(const std::string& key, std::string_view value)>;

    explicit SortedTable(std::string_view file) : m_file(file), m_bytesLeft(limits::unpackedTextBytes(file.size())) {}

    void forEachEntry(const Visitor& visit)
    {
        constexpr std::size_t footerSize = 48;
        requireSoundIndex(m_file.size() >= footerSize && m_file.ends_with("\x57\xfb\x80\x8b\x24\x75\x47\xdb"));
        std::string_view footer = m_file.substr(m_file.size() - footerSize);
        // It begins with the place and the size of a block that a checkpoint leaves empty.
        takeVarint(footer);
        takeVarint(footer);
        readBlock(footer, [&](const std::string&, std::string_view place) { readBlock(place, visit); });
    }

private:
    void readBlock(std::string_view place, const Visitor& visit)
    {
        std::string_view rest = m_file;
        takeBytes(rest, takeVarint(place));
        const std::string_view block = takeBytes(rest, takeVarint(place));
        const bool isCompressed = takeBytes(rest, 1).front() != '\0';
        constexpr std::size_t wordSize = sizeof(std::uint32_t);
        requireSoundIndex(!isCompressed && block.size() >= wordSize);
        spend(block.size());

        // The block ends in a list of places to search from, and the length of that list.
        std::string_view end = block.substr(block.size() - wordSize);
        const std::uint64_t listSize = wordSize * (std::uint64_t{takeWord(end)} + 1);
        requireSoundIndex(listSize <= block.size());
        std::string_view entries = block.substr(0, block.size() - listSize);
        std::string key;
        while (!entries.empty()) {
            const std::uint64_t sharedSize = takeVarint(entries);
            const std::uint64_t ownSize = takeVarint(entries);
            const std::uint64_t valueSize = takeVarint(entries);
            requireSoundIndex(sharedSize <= key.size());
            spend(sharedSize);
            key.resize(sharedSize);
            key += takeBytes(entries, ownSize);
            visit(key, takeBytes(entries, valueSize));
        }
        requireSoundIndex(takeWord(rest) == maskedChecksum({block.data(), block.size() + 1}));
    }

    /// Blocks may be named many times and keys share their beginnings, so a small table can unfold to any size.
    void spend(std::uint64_t size)
    {
        if (size > m_bytesLeft)
            fail("{} unpacks to more than a file of its size may", bundleIndexName);
        m_bytesLeft -= size;
    }

    std::string_view m_file;
    std::uint64_t m_bytesLeft;
};

} // namespace

Bundle::Bundle(FileOpener open) : m_open(std::move(open))
{
    const std::string index = m_open(std::string(bundleIndexName)).read();
    SortedTable(index).forEachEntry([&](const std::string& key, std::string_view value) { m_entries[key] = value; });
    requireSoundIndex(m_entries.contains(""));
    if (numberOf(m_entries.at(""), BundleIsBigEndian) != 0)
        fail("its variables were saved on a big-endian machine, which is not supported");
}

Tensor Bundle::tensor(const std::string& key)
{
    if (!m_entries.contains(key))
        fail("{} lacks '{}', so it may belong to another model", bundleIndexName, key);
    const std::string& entry = m_entries.at(key);
    if (!fieldsOf(entry, BundleSlices).empty())
        fail("'{}' is saved in partitions, which is not supported", key);
    const DType dtype = requiredDType(static_cast<std::int64_t>(numberOf(entry, BundleType)));
    const std::optional<Dims> sizes = decodeShape(fieldOf(entry, BundleShape));
    if (!sizes || std::ranges::count(*sizes, -1) > 0)
        fail("{} has no shape for '{}'", bundleIndexName, key);

    const std::uint64_t shard = numberOf(entry, BundleShard);
    const std::string name =
        fmt::format("variables/variables.data-{:05}-of-{:05}", shard, numberOf(m_entries.at(""), BundleShardCount));
    if (!m_shards.contains(shard))
        m_shards.emplace(shard, m_open(name));
    const Bytes& file = m_shards.at(shard);
    const std::uint64_t offset = numberOf(entry, BundleOffset);
    const std::uint64_t size = numberOf(entry, BundleSize);
    if (offset > file.size() || size > file.size() - offset)
        fail("{} is cut short: it ends before '{}' does", name, key);
    const std::string content = file.part(offset, size).read();
    if (maskedChecksum(content) != numberOf(entry, BundleChecksum))
        fail("{} is damaged: the checksum of '{}' is wrong", name, key);
    return unpackElements(dtype, *sizes, content);
}

} // namespace backstep::tensorflow
