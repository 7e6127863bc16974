#include "gpu/vulkan/Instance.h"

#include "core/base/Error.h"

namespace backstep::gpu {
namespace {

VKAPI_ATTR VkBool32 VKAPI_CALL forwardMessage(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                                              VkDebugUtilsMessageTypeFlagsEXT /*types*/,
                                              const VkDebugUtilsMessengerCallbackDataEXT* data, void* handler)
{
    (*static_cast<Instance::MessageHandler*>(handler))(data->pMessage);
    return VK_FALSE;
}

template <typename Function>
Function extensionFunction(VkInstance instance, const char* name)
{
    return reinterpret_cast<Function>(vkGetInstanceProcAddr(instance, name));
}

/// Prefers a family that cannot draw: long work there does not hold up the desktop.
std::optional<std::uint32_t> findComputeFamily(VkPhysicalDevice device)
{
    const auto families = enumerate<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, device);
    std::optional<std::uint32_t> found;
    for (std::uint32_t family = 0; family < families.size(); ++family) {
        const VkQueueFlags flags = families[family].queueFlags;
        if ((flags & VK_QUEUE_COMPUTE_BIT) && (!found || !(flags & VK_QUEUE_GRAPHICS_BIT)))
            found = family;
    }
    return found;
}

std::size_t largestLocalHeap(const VkPhysicalDeviceMemoryProperties& memory)
{
    std::size_t bytes = 0;
    for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps).first(memory.memoryHeapCount)) {
        if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
            bytes = std::max<std::size_t>(bytes, heap.size);
    }
    return bytes;
}

Tuning tuningFor(const VkPhysicalDeviceProperties& properties, const VkPhysicalDeviceVulkan11Properties& traits)
{
    constexpr std::uint32_t bestLargeGroup = 256;
    constexpr std::int64_t coresOfDiscreteGpu = 64;
    constexpr std::int64_t coresOfIntegratedGpu = 16;
    const VkPhysicalDeviceLimits& limits = properties.limits;
    Tuning tuning{.sharedBytes = limits.maxComputeSharedMemorySize,
                  .hasShuffle = (traits.subgroupSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
                                (traits.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT)};
    if (std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]) >= bestLargeGroup)
        tuning.largeGroup = bestLargeGroup;
    if (properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
        tuning.cores = coresOfDiscreteGpu;
    else if (properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU)
        tuning.cores = coresOfIntegratedGpu;
    return tuning;
}

std::optional<Adapter> inspect(VkPhysicalDevice device)
{
    Adapter adapter{.handle = device};
    vkGetPhysicalDeviceProperties(device, &adapter.properties);
    if (adapter.properties.apiVersion < VK_API_VERSION_1_2)
        return std::nullopt;

    VkPhysicalDeviceVulkan12Features features12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceFeatures2 features{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &features12};
    vkGetPhysicalDeviceFeatures2(device, &features);
    VkPhysicalDeviceVulkan12Properties traits12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
    VkPhysicalDeviceVulkan11Properties traits11{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES,
                                                .pNext = &traits12};
    VkPhysicalDeviceProperties2 traits{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &traits11};
    vkGetPhysicalDeviceProperties2(device, &traits);

    const std::optional<std::uint32_t> family = findComputeFamily(device);
    if (!family || !features.features.shaderInt64 || !features12.bufferDeviceAddress || !features12.shaderInt8 ||
        !features12.storageBuffer8BitAccess || !traits12.shaderSignedZeroInfNanPreserveFloat32)
        return std::nullopt;

    vkGetPhysicalDeviceMemoryProperties(device, &adapter.memory);
    adapter.largestAllocation = traits11.maxMemoryAllocationSize;
    adapter.queueFamily = *family;
    adapter.tuning = tuningFor(adapter.properties, traits11);
    adapter.hasFloat64 = features.features.shaderFloat64 && traits12.shaderSignedZeroInfNanPreserveFloat64;
    adapter.preservesDenormals = traits12.shaderDenormPreserveFloat32 &&
                                 traits12.denormBehaviorIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
    adapter.roundsToEven = traits12.shaderRoundingModeRTEFloat32 &&
                           traits12.roundingModeIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
    adapter.description = {.name = std::data(adapter.properties.deviceName),
                           .driver =
                               fmt::format("{} {}", std::data(traits12.driverName), std::data(traits12.driverInfo)),
                           .isHardware = adapter.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU,
                           .memoryBytes = largestLocalHeap(adapter.memory)};
    return adapter;
}

int preference(const Adapter& adapter)
{
    if (adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU)
        return 0;
    return adapter.description.isHardware ? 1 : 2;
}

} // namespace

Instance::Instance(MessageHandler onValidationMessage) : m_onValidationMessage(std::move(onValidationMessage))
{
    const VkApplicationInfo application{
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pApplicationName = "Backstep", .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};

    const char* const layer = "VK_LAYER_KHRONOS_validation";
    const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    const VkValidationFeatureEnableEXT synchronization = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    const VkValidationFeaturesEXT validation{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                             .enabledValidationFeatureCount = 1,
                                             .pEnabledValidationFeatures = &synchronization};
    if (m_onValidationMessage) {
        info.pNext = &validation;
        info.enabledLayerCount = 1;
        info.ppEnabledLayerNames = &layer;
        info.enabledExtensionCount = extensions.size();
        info.ppEnabledExtensionNames = extensions.data();
    }

    const VkResult result = vkCreateInstance(&info, nullptr, &m_instance);
    if (result == VK_ERROR_LAYER_NOT_PRESENT && m_onValidationMessage)
        fail("the Vulkan validation layers are missing: install vulkan-validationlayers");
    if (result != VK_SUCCESS)
        m_instance = VK_NULL_HANDLE;
    if (!m_instance || !m_onValidationMessage)
        return;

    const VkDebugUtilsMessengerCreateInfoEXT messenger{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity =
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
        .pfnUserCallback = forwardMessage,
        .pUserData = &m_onValidationMessage};
    const auto create =
        extensionFunction<PFN_vkCreateDebugUtilsMessengerEXT>(m_instance, "vkCreateDebugUtilsMessengerEXT");
    check(create(m_instance, &messenger, nullptr, &m_messenger), "listen to the validation layers");
}

Instance::~Instance()
{
    if (m_messenger) {
        extensionFunction<PFN_vkDestroyDebugUtilsMessengerEXT>(m_instance, "vkDestroyDebugUtilsMessengerEXT")(
            m_instance, m_messenger, nullptr);
    }
    vkDestroyInstance(m_instance, nullptr);
}

std::vector<Adapter> Instance::adapters() const
{
    std::vector<Adapter> adapters;
    if (!m_instance)
        return adapters;
    for (VkPhysicalDevice device : enumerate<VkPhysicalDevice>(vkEnumeratePhysicalDevices, m_instance)) {
        if (std::optional<Adapter> adapter = inspect(device))
            adapters.push_back(std::move(*adapter));
    }
    std::ranges::stable_sort(adapters, {}, preference);
    for (int index = 0; index < countOf(adapters); ++index)
        adapters[index].description.index = index;
    return adapters;
}

} // namespace backstep::gpu
