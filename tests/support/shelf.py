"""A small service with three bugs. troth 0.1.0 wrote `tests/compat/stored` when it checked this."""

from itertools import count

from aiohttp import web

KEY = "shelf-key-0123456789"


def shelf():
    books, numbers = {}, count(1)

    async def answer(request):
        if request.headers.get("authorization") != f"Bearer {KEY}":
            return web.json_response({}, status=401)
        if request.path == "/books" and request.method == "POST":
            return await add(request)
        if request.path == "/books":
            return web.json_response(list(books.values()))
        book = books.get(request.path.removeprefix("/books/"))
        if book is None:
            return web.json_response({}, status=404)
        if request.method == "DELETE":
            return web.Response(status=204)  # the first bug: it stays
        return web.json_response(book)

    async def add(request):
        try:
            title = (await request.json())["title"]
        except (ValueError, TypeError, KeyError):
            return web.json_response({}, status=400)
        if not isinstance(title, str):
            return web.json_response({}, status=500)  # the second
        book = {"id": f"b{next(numbers)}", "title": title}  # the third: a title of any length is taken
        books[book["id"]] = book
        return web.json_response(book, status=201)

    return answer
