"""Sends `column IN (a list)` to PostgreSQL as `column = ANY(one array)`.

A search names some hundreds of chunks, and a placeholder for each costs more than fetching them.
"""

from typing import Any

from sqlalchemy import ARRAY, BinaryExpression, BindParameter, Engine, any_, bindparam


def bind_lists_as_arrays(engine: Engine) -> None:
    base: Any = engine.dialect.statement_compiler

    class Compiler(base):  # type: ignore[misc]
        def visit_in_op_binary(
            self, test: BinaryExpression[bool], _: object, **options: Any
        ) -> Any:
            values = test.right
            # Only a named list, given at each execution: the rest are part of a cached statement.
            if isinstance(values, BindParameter) and values.expanding and values.required:
                array = bindparam(values.key, type_=ARRAY(test.left.type, dimensions=1))
                return self.process(test.left == any_(array), **options)
            return self._generate_generic_binary(test, " IN ", **options)

    engine.dialect.statement_compiler = Compiler
