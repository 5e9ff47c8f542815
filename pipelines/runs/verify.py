"""`datagen verify`: audits a run, with the tasks' custom audits where it is available."""

from collections.abc import Callable, Sequence

from engine.audit.run import RunAudit, audit_run
from engine.dataset.run_directory import RunDirectory
from pipelines.plugins.loading import load_plugins, require_stored_plugins
from pipelines.tasks.catalog import load_builtin_catalog
from pipelines.tasks.registry import load_task


def verify_run(
    run: RunDirectory, plugin_paths: Sequence[str], on_progress: Callable[[int], None]
) -> tuple[RunAudit, list[str]]:
    """Returns the audit, and a notice for each task whose custom audit could not run."""
    stored_plugins, catalog = run.read_info().plugins, load_builtin_catalog()
    if plugin_paths:
        require_stored_plugins(stored_plugins, plugin_paths)
    file_names = {name: plugin.file_name for plugin in stored_plugins for name in plugin.tasks}
    builtin_names = {shard.task for shard in run.shard_store.iter_intact_records()} - file_names.keys()
    tasks = [
        *(load_task(name) for name in builtin_names if catalog.get_task(name).has_custom_audit),
        *(task for plugin in load_plugins(plugin_paths) for task in plugin.tasks),
    ]
    custom_audits = {task.name: task.audit_row for task in tasks if task.build_description().has_custom_audit}
    audit = audit_run(run, catalog, on_progress, custom_audits)
    notices = [
        f"The {name} task's own audit was not run: "
        + (
            f"it needs --plugin {file_names[name]}."
            if name in file_names
            else "this release does not have it."
        )
        for name in sorted(audit.unaudited_tasks)
    ]
    return audit, notices
