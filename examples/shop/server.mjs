// A small shop, with one fault on purpose: the cart's script and this server disagree on a coupon's field name.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import http from 'node:http';
import { text } from 'node:stream/consumers';

const products = [
  { id: 'kettle', name: 'Kettle', price: 40 },
  { id: 'teapot', name: 'Teapot', price: 25 },
  { id: 'cups', name: 'Four cups', price: 18 },
];
const account = { username: 'demo', password: 'tea-for-two' };
const discounts = new Map([['TEA10', 0.1]]);
const visitors = new Map();

function visitorOf(request, response) {
  const known = visitors.get(/\bvisitor=([\w-]+)/.exec(request.headers.cookie ?? '')?.[1]);
  if (known) return known;
  const id = randomUUID();
  response.setHeader('set-cookie', `visitor=${id}; HttpOnly; SameSite=Lax; Path=/`);
  return visitors.set(id, { user: null, items: [], discount: 0 }).get(id);
}

function cartOf({ user, items, discount }) {
  return { user, items, total: items.reduce((sum, item) => sum + item.price, 0) * (1 - discount) };
}

const api = {
  'GET /api/products': (_, { q = '' }) => [200, products.filter(({ name }) => name.toLowerCase().includes(q.toLowerCase()))],
  'GET /api/cart': visitor => [200, cartOf(visitor)],
  'POST /api/cart'(visitor, { id }) {
    visitor.items.push(...products.filter(product => product.id === id));
    return [200, cartOf(visitor)];
  },
  'POST /api/coupon'(visitor, { code }) {
    if (!discounts.has(code)) return [422, { error: code ? 'No such coupon' : 'The field "code" is required' }];
    visitor.discount = discounts.get(code);
    return [200, cartOf(visitor)];
  },
  'POST /api/sign-in'(visitor, { username, password }) {
    if (username !== account.username || password !== account.password) return [401, { error: 'Wrong name or password' }];
    visitor.user = username;
    return [200, cartOf(visitor)];
  },
};

http.createServer(async (request, response) => {
  const { pathname, searchParams } = new URL(request.url, 'http://shop');
  const visitor = visitorOf(request, response);
  const handler = api[`${request.method} ${pathname}`];
  if (handler) {
    const fields = Object.fromEntries(request.method === 'GET' ? searchParams : new URLSearchParams(await text(request)));
    const [status, body] = handler(visitor, fields);
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  } else if (pathname === '/prices.csv') {
    response.writeHead(200, { 'content-disposition': 'attachment; filename=prices.csv' });
    response.end(products.map(({ name, price }) => `${name},${price}\n`).join(''));
  } else if (pathname === '/') {
    response.writeHead(200, { 'content-type': 'text/html' }).end(fs.readFileSync(new URL('index.html', import.meta.url)));
  } else {
    response.writeHead(404).end();
  }
}).listen(process.env.PORT ?? 4310, '127.0.0.1');
