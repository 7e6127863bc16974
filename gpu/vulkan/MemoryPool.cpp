#include "gpu/vulkan/MemoryPool.h"

#include "core/base/OutOfMemory.h"

#include <bit>

namespace backstep::gpu {
namespace {

constexpr std::size_t blockAlignment = 16;
/// Each doubling of size has this many classes, so at most an eighth of a large block is wasted.
constexpr std::size_t classesPerDoubling = 8;
/// A class's slabs double between these sizes, as drivers allow as few as 4,096 allocations.
constexpr std::size_t smallestSlab = std::size_t{256} << 10U;
constexpr std::size_t largestSharedSlab = std::size_t{64} << 20U;
constexpr std::size_t toleratedIdleBytes = std::size_t{64} << 20U;

std::size_t classOf(std::size_t bytes)
{
    const std::size_t unitsBelow = (std::max<std::size_t>(bytes, 1) - 1) / blockAlignment;
    const std::size_t doublings = std::bit_width(unitsBelow / (2 * classesPerDoubling));
    return doublings * classesPerDoubling + (unitsBelow >> doublings);
}

std::size_t blockBytesOf(std::size_t sizeClass)
{
    const std::size_t doublings = std::max<std::size_t>(sizeClass / classesPerDoubling, 1) - 1;
    return ((sizeClass - doublings * classesPerDoubling + 1) << doublings) * blockAlignment;
}

} // namespace

std::optional<MemoryPool::Block> MemoryPool::reuse(std::size_t bytes)
{
    const std::scoped_lock lock(m_mutex);
    const std::size_t index = classOf(bytes);
    if (index >= m_classes.size())
        return std::nullopt;
    SizeClass& sizeClass = m_classes[index];
    if (!sizeClass.freeBlocks.empty()) {
        const Block block = sizeClass.freeBlocks.back();
        sizeClass.freeBlocks.pop_back();
        return use(block);
    }
    Slab* slab = sizeClass.newest;
    if (!slab || slab->cutBytes == slab->bytes)
        return std::nullopt;
    return use({slab, std::exchange(slab->cutBytes, slab->cutBytes + blockBytesOf(index))});
}

MemoryPool::Block MemoryPool::grow(std::size_t bytes)
{
    const std::scoped_lock lock(m_mutex);
    const Adapter& adapter = m_context->adapter();
    const std::size_t index = classOf(bytes);
    const std::size_t blockBytes = blockBytesOf(index);
    if (blockBytes > adapter.largestAllocation) {
        throw OutOfMemory(fmt::format(
            "out of memory on {}: a tensor needs {} bytes, and its driver gives one at most {}; choose another device",
            adapter.description.name, blockBytes, adapter.largestAllocation));
    }
    m_classes.resize(std::max(m_classes.size(), index + 1));
    SizeClass& sizeClass = m_classes[index];
    const std::size_t wanted = std::clamp(sizeClass.slabBytes, smallestSlab, largestSharedSlab);
    const std::size_t slabBytes = std::max<std::size_t>(wanted / blockBytes, 1) * blockBytes;
    m_slabs.push_back({Allocation(*m_context, slabBytes, MemoryUse::Tensors), index, slabBytes, blockBytes});
    sizeClass.newest = &m_slabs.back();
    sizeClass.slabBytes += slabBytes;
    m_slabBytes += slabBytes;
    m_idleBytes += slabBytes;
    return use({sizeClass.newest, 0});
}

MemoryPool::Block MemoryPool::use(Block block)
{
    if (block.slab->blocksInUse++ == 0)
        m_idleBytes -= block.slab->bytes;
    return block;
}

void MemoryPool::release(Block block)
{
    const std::scoped_lock lock(m_mutex);
    m_classes[block.slab->sizeClass].freeBlocks.push_back(block);
    if (--block.slab->blocksInUse == 0)
        m_idleBytes += block.slab->bytes;
}

bool MemoryPool::isWasteful() const
{
    const std::scoped_lock lock(m_mutex);
    return m_idleBytes > std::max(toleratedIdleBytes, m_slabBytes / 2);
}

void MemoryPool::freeIdleSlabs()
{
    const std::scoped_lock lock(m_mutex);
    for (SizeClass& sizeClass : m_classes) {
        std::erase_if(sizeClass.freeBlocks, [](const Block& block) { return block.slab->blocksInUse == 0; });
        if (sizeClass.newest && sizeClass.newest->blocksInUse == 0)
            sizeClass.newest = nullptr;
    }
    for (const Slab& slab : m_slabs) {
        if (slab.blocksInUse == 0)
            m_classes[slab.sizeClass].slabBytes -= slab.bytes;
    }
    m_slabs.remove_if([](const Slab& slab) { return slab.blocksInUse == 0; });
    m_slabBytes -= std::exchange(m_idleBytes, 0);
}

} // namespace backstep::gpu
