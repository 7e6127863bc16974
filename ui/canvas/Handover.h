#pragma once

#include <QObject>

#include <mutex>

/// Passes work between threads through Qt. ThreadSanitizer cannot see Qt's own locks, so each handover also takes a
/// mutex that it can see.
namespace backstep::handover {

inline std::mutex mutex;

/// Makes ThreadSanitizer see that what follows happens after every handover so far.
inline void arrive()
{
    const std::scoped_lock lock(mutex);
}

/// Gives `send` a function to be called on another thread, which does `work`.
template <typename Send, typename Work>
void through(Send send, Work work)
{
    const std::scoped_lock lock(mutex);
    send([doWork = std::move(work)] {
        arrive();
        doWork();
    });
}

/// Does `work` on the receiver's thread, unless the receiver is gone by then.
template <typename Work>
void to(QObject* receiver, Work work)
{
    through([&](auto task) { QMetaObject::invokeMethod(receiver, std::move(task), Qt::QueuedConnection); },
            std::move(work));
}

} // namespace backstep::handover
