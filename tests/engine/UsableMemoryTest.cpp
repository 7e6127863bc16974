#include "core/base/UsableMemory.h"

#include "tests/engine/Programs.h"

#include <QScopeGuard>
#include <QTemporaryDir>

#include <sys/resource.h>

#include <fstream>

namespace backstep::test {
namespace {

std::optional<std::size_t> limitGiven(const std::map<std::string, std::string>& files)
{
    const QTemporaryDir folder;
    const std::filesystem::path root = folder.path().toStdString();
    for (const auto& [name, text] : files) {
        std::filesystem::create_directories((root / name).parent_path());
        std::ofstream(root / name) << text << '\n';
    }
    return controlGroupLimit(root);
}

} // namespace

class UsableMemoryTest : public QObject {
    Q_OBJECT

private slots:
    void theLeastLimitOfAGroupAndItsAncestorsCounts()
    {
        QVERIFY(limitGiven({{"proc/self/cgroup", "0::/user/job/step"},
                            {"sys/fs/cgroup/user/memory.max", "9000"},
                            {"sys/fs/cgroup/user/job/memory.max", "5000"},
                            {"sys/fs/cgroup/user/job/step/memory.max", "max"},
                            {"sys/fs/cgroup/other/memory.max", "1000"}}) == 5000U);
        QVERIFY(limitGiven({{"proc/self/cgroup", "5:cpu:/small\n4:memory:/job\n0::/"},
                            {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712"},
                            {"sys/fs/cgroup/memory/job/memory.limit_in_bytes", "7000"},
                            {"sys/fs/cgroup/memory/small/memory.limit_in_bytes", "1000"}}) == 7000U);
    }

    void aContainerMaySeeItsOwnGroupAtTheTop()
    {
        QVERIFY(limitGiven({{"proc/self/cgroup", "4:memory:/docker/abc"},
                            {"sys/fs/cgroup/memory/memory.limit_in_bytes", "3000"}}) == 3000U);
        QVERIFY(limitGiven({{"proc/self/cgroup", "0::/"}, {"sys/fs/cgroup/memory.max", "2000"}}) == 2000U);
    }

    void thereMayBeNoLimit()
    {
        QVERIFY(!limitGiven({}));
        QVERIFY(!limitGiven({{"proc/self/cgroup", "0::/"}, {"sys/fs/cgroup/memory.max", "max"}}));
    }

    void theDefaultBudgetFollowsALimitOnTheProcess()
    {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
        QSKIP("A sanitizer reserves more addresses than any limit allows.");
#endif
        const std::size_t lowered = usableMemory() - 4096;
        rlimit old{};
        QCOMPARE(getrlimit(RLIMIT_DATA, &old), 0);
        const auto putBack = qScopeGuard([&] { setrlimit(RLIMIT_DATA, &old); });
        const rlimit limit{lowered, old.rlim_max};
        QCOMPARE(setrlimit(RLIMIT_DATA, &limit), 0);
        QCOMPARE(Session(program("scaling"), {}, device("cpu")).snapshot(false).historyBudget, lowered / 4);
    }
};

const Registration<UsableMemoryTest> usableMemoryTest;

} // namespace backstep::test

#include "UsableMemoryTest.moc"
