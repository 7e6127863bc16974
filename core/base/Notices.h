#pragma once

#include <functional>
#include <string>

/// A notice is a line for the user about something that was skipped, assumed or changed, and is no error.
namespace backstep {

/// Calls `work`, and gives `listen` the notices that it sends on this thread. `listen` may send them on outwards.
void withNotices(const std::function<void(const std::string&)>& listen, const std::function<void()>& work);

/// For importers and other readers, at any depth. The commands print it and put it in their JSON, and the window shows
/// it. `loadModel` puts the file's name before it, and drops repeats.
void sendNotice(const std::string& message);

} // namespace backstep
