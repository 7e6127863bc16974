#pragma once

#include <vulkan/vulkan.h>

#include <string_view>
#include <utility>
#include <vector>

namespace backstep::gpu {

/// Turns a failed call into an Error. `action` completes "Vulkan could not ...".
void check(VkResult result, std::string_view action);

/// Owns an object of a VkDevice, which must outlive it.
template <typename Object, auto Destroy>
class Handle {
public:
    Handle() = default;
    Handle(VkDevice device, Object object) : m_device(device), m_object(object) {}
    /// Calls one of the vkCreate functions.
    template <typename Create, typename Info>
    Handle(VkDevice device, Create create, const Info& info, std::string_view action) : m_device(device)
    {
        Object created = VK_NULL_HANDLE;
        check(create(device, &info, nullptr, &created), action);
        m_object = created;
    }
    Handle(Handle&& other) noexcept : m_device(other.m_device), m_object(std::exchange(other.m_object, VK_NULL_HANDLE))
    {
    }
    Handle& operator=(Handle&& other) noexcept
    {
        std::swap(m_device, other.m_device);
        std::swap(m_object, other.m_object);
        return *this;
    }
    ~Handle()
    {
        if (m_object)
            Destroy(m_device, m_object, nullptr);
    }

    Object get() const { return m_object; }
    /// For calls that take a list.
    const Object* list() const { return &m_object; }

private:
    VkDevice m_device = VK_NULL_HANDLE;
    Object m_object = VK_NULL_HANDLE;
};

/// Calls a function that lists things twice: for their number, then for them.
template <typename Item, typename List, typename... Owners>
std::vector<Item> enumerate(List list, Owners... owners)
{
    std::uint32_t count = 0;
    list(owners..., &count, nullptr);
    std::vector<Item> items(count);
    if (count > 0)
        list(owners..., &count, items.data());
    items.resize(count);
    return items;
}

} // namespace backstep::gpu
