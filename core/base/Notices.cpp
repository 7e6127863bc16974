#include "core/base/Notices.h"

#include <utility>

namespace backstep {
namespace {

struct NoticeListener {
    const std::function<void(const std::string&)>& listen;
    const NoticeListener* outer;
};

thread_local const NoticeListener* innermostListener = nullptr;

class ListenerScope {
public:
    explicit ListenerScope(const NoticeListener* listener) : m_former(std::exchange(innermostListener, listener)) {}
    ListenerScope(const ListenerScope&) = delete;
    ListenerScope& operator=(const ListenerScope&) = delete;
    ~ListenerScope() { innermostListener = m_former; }

private:
    const NoticeListener* m_former;
};

} // namespace

void withNotices(const std::function<void(const std::string&)>& listen, const std::function<void()>& work)
{
    const NoticeListener listener{listen, innermostListener};
    const ListenerScope scope(&listener);
    work();
}

void sendNotice(const std::string& message)
{
    if (const NoticeListener* listener = innermostListener) {
        const ListenerScope scope(listener->outer);
        listener->listen(message);
    }
}

} // namespace backstep
