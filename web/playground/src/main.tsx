import { App } from './app/App';
import { start } from './app/start';
import { mount } from './ui';

start();
mount(<App />);
