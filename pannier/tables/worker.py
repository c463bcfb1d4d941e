"""The jobs that can take any amount of time or memory. This script runs in a process of its own; see process.py."""

import csv
import faulthandler
import io
import json
import sys
from pathlib import Path
from typing import Any


def query(sql: str, files: dict[str, str], max_rows: int, megabytes: int) -> dict[str, Any]:
    """Runs one SELECT that can read the tables' Parquet files and nothing else."""
    import duckdb

    nowhere = dict.fromkeys(("temp_directory", "secret_directory"), "")
    db = duckdb.connect(config={"memory_limit": f"{megabytes}MB", "autoload_known_extensions": False, **nowhere})
    db.execute("SET default_collation = nocase; SET ieee_floating_point_ops = false")
    db.execute(f"SET allowed_paths = {list(files.values())}; SET enable_external_access = false")
    for name, file in files.items():
        db.execute(f"CREATE VIEW \"{name}\" AS FROM '{file}'")
    db.execute("CREATE MACRO curdate() AS current_date; CREATE MACRO julianday(day) AS julian(day::TIMESTAMP) - 0.5")
    db.execute("SET lock_configuration = true")
    if [statement.type for statement in db.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
        raise ValueError("Only a single SELECT can run; the tables cannot be changed.")
    result = db.sql(sql)
    columns = [f"#{at}::{'TIMESTAMP' if 'ZONE' in str(kind) else kind}" for at, kind in enumerate(result.types, 1)]
    rows = result.project(", ".join(columns)).limit(max_rows + 1).fetchall()  # Python would need pytz for a zone
    count = len(rows) if len(rows) <= max_rows else result.count("*").fetchall()[0][0]
    names = [name.replace("count_star()", "count").replace('"', "") for name in result.columns]
    return {"columns": names, "rows": rows[:max_rows], "count": count}


def workbook(file: str) -> list[tuple[str, str]]:
    """Returns each visible sheet's name, and its values as CSV."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book, sheets = CalamineWorkbook.from_filelike(io.BytesIO(Path(file).read_bytes())), []
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet, text = book.get_sheet_by_name(about.name), io.StringIO()
            rows = sheet.to_python(skip_empty_area=False)
            for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
                for row in rows[top + 1 : bottom + 1]:
                    if left < len(row) and isinstance(rows[top][left], str):  # a number would count twice
                        row[left] = rows[top][left]
            cells = ([f"{cell:.15g}" if isinstance(cell, float) else cell for cell in row] for row in rows)
            csv.writer(text, lineterminator="\n").writerows(cells)
            sheets.append((about.name, text.getvalue()))
    return sheets


def _as_json(value: Any) -> Any:
    return float(value) if hasattr(value, "as_integer_ratio") else str(value)


def main(job: str, seconds: str) -> None:
    faulthandler.dump_traceback_later(float(seconds), exit=True)  # so that it ends even if Pannier is killed
    arguments = json.loads(Path("arguments.json").read_bytes())
    try:
        answer: dict[str, Any] = {"value": query(**arguments) if job == "query" else workbook(**arguments)}
    except Exception as error:
        answer = {"error": str(error)}
    Path("answer.json").write_text(json.dumps(answer, default=_as_json))


if __name__ == "__main__":
    main(*sys.argv[1:])
