import { EmptyState, mount } from './ui';

mount(<EmptyState title="onebrowser" />);
